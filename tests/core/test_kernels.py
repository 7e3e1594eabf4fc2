import os
import shutil
import subprocess
import sys
from pathlib import Path

import vedette

CALLER = """
from vedette.core.kernels import kernel
from vedette.sums.step import STEP

@kernel
def add(value):
    return value + STEP
"""


def test_a_change_in_another_file_reaches_a_cached_kernel(tmp_path):
    (package := tmp_path / "vedette" / "sums").mkdir(parents=True)
    shutil.copytree(Path(vedette.__file__).with_name("core"), package.with_name("core"))
    (package.parent / "__init__.py").touch()
    (package / "add.py").write_text(CALLER)
    command = [sys.executable, "-B", "-c", "from vedette.sums.add import add; print(add(1))"]
    for step in (1, 2):
        (package / "step.py").write_text(f"STEP = {step}")
        printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)})
        assert int(printed) == 1 + step
    assert list(package.rglob("*.nbc"))
