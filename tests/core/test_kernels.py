import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vedette

pytestmark = pytest.mark.slow

CALLER = """
from vedette.core.kernels import borrowing, kernel
from vedette.sums.step import STEP

@borrowing
def plus(value, step):
    return value + step

@kernel
def add(value):
    return plus(plus(value, STEP), 0)
"""
SCRIPT = """
from vedette.core.kernel_cache import before_compiling
from vedette.sums.add import add

with before_compiling(lambda: print("compiling")):
    print(add(1))
"""


class Installed:
    """A copy of the package's core with one kernel, and a user who has a cache folder."""

    def __init__(self, folder):
        self.folder, self.users_cache = folder, folder / "cache"
        (package := folder / "vedette" / "sums").mkdir(parents=True)
        core = Path(vedette.__file__).with_name("core")
        shutil.copytree(core, package.with_name("core"), ignore=shutil.ignore_patterns("__pycache__"))
        (package.parent / "__init__.py").touch()
        (package / "add.py").write_text(CALLER)
        self.set_step(1)

    def set_step(self, step):
        (self.folder / "vedette" / "sums" / "step.py").write_text(f"STEP = {step}")

    def run(self, script=SCRIPT, **settings):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"PYTHONPATH": str(self.folder), "XDG_CACHE_HOME": str(self.users_cache), **settings}
        return subprocess.check_output(
            [sys.executable, "-B", "-c", script], env=environment, text=True
        ).split()


@pytest.fixture
def installed(tmp_path):
    return Installed(tmp_path / "first")


def test_a_change_in_another_file_reaches_a_cached_kernel(installed):
    assert installed.run() == ["compiling", "2"]
    assert installed.run() == ["2"]
    installed.set_step(2)
    assert installed.run() == ["compiling", "3"]


def test_a_damaged_kernel_is_compiled_again(installed):
    installed.run()
    [saved] = installed.folder.rglob("*.nbc")
    saved.write_bytes(saved.read_bytes()[:-100] + bytes(100))
    assert installed.run() == ["compiling", "2"]
    assert installed.run() == ["2"]


def test_kernels_for_any_processor_are_loaded_from_a_read_only_copy(installed, tmp_path):
    installed.run(NUMBA_CPU_NAME="generic")
    installed.folder = shutil.copytree(installed.folder, tmp_path / "image", copy_function=shutil.copy)
    (kept := installed.folder / "vedette" / "__pycache__").chmod(0o555)
    another_processor = "import llvmlite.binding as llvm; llvm.get_host_cpu_name = lambda: 'another'"
    assert installed.run(another_processor + SCRIPT, NUMBA_CPU_NAME="generic") == ["2"]
    kept.chmod(0o755)
    assert installed.run() == ["compiling", "2"]


@pytest.mark.parametrize("mode", [0o775, 0o1777])
def test_a_folder_that_others_can_write_to_is_neither_read_nor_written(installed, tmp_path, mode):
    shared = tmp_path / "shared"
    installed.run(NUMBA_CACHE_DIR=str(shared))
    shared.chmod(mode)
    assert installed.run(NUMBA_CACHE_DIR=str(shared)) == ["compiling", "2"]
    assert len(list(installed.users_cache.rglob("*.nbc"))) == 1


def test_a_kernel_is_compiled_even_where_numba_is_switched_off(installed):
    script = "import numpy as np; from vedette.core.memory import Rows; "
    script += "print(len(Rows(np.dtype([('level', 'f8')])).edit(np.array([2], np.int32))))"
    assert installed.run(script, NUMBA_DISABLE_JIT="1") == ["3"]


def test_kernels_go_to_the_users_cache_or_else_nowhere(installed, tmp_path):
    (no_folder := tmp_path / "file").touch()
    assert installed.run(NUMBA_CACHE_DIR=str(no_folder), XDG_CACHE_HOME=str(no_folder)) == ["compiling", "2"]
    assert installed.run(NUMBA_CACHE_DIR=str(no_folder)) == ["compiling", "2"]
    assert installed.run(NUMBA_CACHE_DIR=str(no_folder)) == ["2"]
