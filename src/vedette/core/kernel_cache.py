"""Compiled kernels on disk: a file each, named after all that its machine code depends on.

Numba's own cache won't do. It misses a change in a file that a kernel imports, ignores a folder that it can't
write to, fails on a full disk or a damaged file, and loads the whole compiler and SciPy in order to read.
"""

import hashlib
import os
import pickle
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
import numpy as np
import platformdirs
from llvmlite import binding as llvm
from numba.core import caching, compiler, config, serialize
from numba.core.runtime import _nrt_python

_PACKAGE = Path(__file__).parents[1]
_WITH_THE_PACKAGE = _PACKAGE / "__pycache__"
_IMPORT = re.compile(r"^from (vedette[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_before_compiling: list[Callable[[], object]] = []


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # Taken now, since an upgrade may replace the source under a running process.
        own_file = Path(function.__code__.co_filename).read_bytes()
        self._source = hashlib.sha256(own_file + _digest(function.__module__)).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        while not (result := self._load(signature, context)) and _before_compiling:
            _before_compiling.pop(0)()
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep it if there is a place and room. If not, the next process compiles it again."""
        if result.library.has_dynamic_globals or not (folder := writable_folder()):
            return
        # The last item names the modules of all that it calls, which loading would import for nothing.
        saved = (*result._reduce()[:-1], ())
        draft = folder / f"{uuid4().hex}.nbc"
        with suppress(OSError):
            try:
                draft.write_bytes(zlib.compress(serialize.dumps(saved), 1))
                draft.chmod(0o644)
                draft.replace(folder / self._file_name(signature, result.codegen))
            finally:
                draft.unlink(missing_ok=True)

    def _load(self, signature: Any, context: Any) -> Any:
        for folder in filter(_is_trusted, _folders()):
            try:
                saved = zlib.decompress((folder / self._file_name(signature, context.codegen())).read_bytes())
            except (OSError, zlib.error):  # Its checksum tells of a file that a power cut has damaged.
                continue
            _name_the_runtime()
            result = compiler.CompileResult._rebuild(context, *pickle.loads(saved))
            result.library._shared_module = None  # It is large, and only for linking into other kernels.
            return result
        return None

    def _file_name(self, signature: Any, codegen: Any) -> str:
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__, config.BOUNDSCHECK
        key = self._source, [str(argument) for argument in signature], codegen.magic_tuple(), tools
        return f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:20]}.nbc"


@contextmanager
def before_compiling(action: Callable[[], object]) -> Iterator[None]:
    """Call `action` once if a kernel isn't found on disk inside the block. It is then looked for again."""
    _before_compiling.append(action)
    try:
        yield
    finally:
        with suppress(ValueError):
            _before_compiling.remove(action)


def writable_folder() -> Path | None:
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(0o755, parents=True, exist_ok=True)
            if _is_trusted(folder) and os.access(folder, os.W_OK):
                return folder
    return None


def _folders() -> tuple[Path, Path]:
    first = Path(config.CACHE_DIR or _WITH_THE_PACKAGE)
    return first, platformdirs.user_cache_path("vedette", appauthor=False) / "kernels"


def _is_trusted(folder: Path) -> bool:
    """Loading runs a file's code, so no other user may write there. Python itself trusts the package's."""
    if folder == _WITH_THE_PACKAGE or sys.platform == "win32":
        return True
    try:
        status = folder.stat()
    except OSError:
        return False
    return status.st_uid in (0, os.geteuid()) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


@cache
def _name_the_runtime() -> None:
    """Tell the linker where Numba's C functions are. Numba does so only along with compiling something."""
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@cache
def _digest(module: str) -> bytes:
    """Return a digest of a module's source and of all Vedette's that it imports, directly or not."""
    digests, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).digest()


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """Return the digest of a module's source, and the names that it imports. Not every name is a module."""
    path = _PACKAGE.parent.joinpath(*module.split("."))
    files = (file for file in (path.with_suffix(".py"), path / "__init__.py") if file.exists())
    source, imported = "".join(file.read_text("utf-8") for file in files), []
    for parent, names in _IMPORT.findall(source):
        imported += [parent, *(f"{parent}.{name}" for name in re.findall(r"\b[a-z_]\w*", names))]
    return hashlib.sha256(source.encode()).digest(), imported
