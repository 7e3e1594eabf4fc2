"""Has the kernels ready before a server starts, and keeps the compiler out of the server's memory."""

import gc
import subprocess
import sys
from contextlib import suppress

from vedette.core.kernel_cache import before_compiling, writable_folder
from vedette.engine.warmup import warm_up

_OBJECTS_PER_COLLECTION = 200_000


def load_kernels() -> None:
    """Load the kernels. If one is missing, another process compiles them, and takes its memory with it."""
    with before_compiling(_compile_apart):
        warm_up()


def compile_kernels() -> None:
    """Compile whichever kernels are missing, in a process that has nothing else to do."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)  # The compiler makes millions of them.
    warm_up()


def _compile_apart() -> None:
    """If this fails, the caller compiles for itself, and so meets and reports any error."""
    if writable_folder():
        command = [sys.executable, "-P", "-m", "vedette", "compile"]
        with suppress(OSError):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
