"""Runs atheris on each target, in a process of its own that may use no network.

`python -m tests.fuzz.parsers [TARGET ...]`. Inputs that show a fault are left in build/fuzz/faults.
"""

import os
import random
import re
import shutil
import subprocess
import sys
import time
import traceback
from pathlib import Path

from tests.fuzz.awkward import spoiled

CPU_S = float(os.environ.get("FUZZ_SECONDS", 20))
HANG_S = 30
ROOT = Path(__file__).parents[2]
WORK = ROOT / "build" / "fuzz"
FAULTS = WORK / "faults"


def main(names):
    from tests.fuzz.targets import TARGETS

    shutil.rmtree(FAULTS, ignore_errors=True)
    FAULTS.mkdir(parents=True)
    # Without bounds checks, a kernel's overrun is silent. They are compiled in, so they need their own cache.
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(WORK / "kernels")}
    for name in names or TARGETS:
        command = [sys.executable, "-c", f"from tests.fuzz.parsers import fuzz; fuzz({name!r})"]
        with (log := WORK / f"{name}.log").open("w") as out:
            ended = subprocess.run(command, env=os.environ | checked, stderr=out)
        if ended.returncode:
            print(f"{name} crashed or hung. See {shutil.copy(log, FAULTS)}", flush=True)
    return any(FAULTS.iterdir())


def fuzz(name):
    import atheris

    sys.addaudithook(_refuse_network)
    with atheris.instrument_imports(include=["vedette", "tests"], exclude=_with_kernels()):
        from tests.fuzz.targets import TARGETS
        from vedette.core.errors import InputError

        shutil.rmtree(scratch := WORK / "scratch", ignore_errors=True)
        (corpus := scratch / "corpus").mkdir(parents=True)
        read, seeds = TARGETS[name](scratch)
        read(seeds[0])
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    places, runs, end = set(), 0, time.process_time() + CPU_S

    def attempt(data):
        nonlocal runs
        runs += 1
        try:
            read(data)
        except InputError:
            pass
        except Exception as error:  # noqa: BLE001 One run is to find all faults, not just the first.
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if str(ROOT) in frame[0]]
            if (
                place := f"{name}-{Path(ours[-1][0]).stem}-{ours[-1][1]}-{type(error).__name__}"
            ) not in places:
                places.add(place)
                (FAULTS / place).write_bytes(data)
                (FAULTS / f"{place}.log").write_text(traceback.format_exc(), errors="replace")
                print(f"{place}: {error!r:.200}", flush=True)
        if time.process_time() > end:
            print(f"{name}: {runs:,} inputs, {len(places)} faults", flush=True)
            os._exit(0)

    def mutate(data, most, seed):
        """Changing bytes rarely makes an awkward value that is well formed."""
        rng = random.Random(seed)
        return atheris.Mutate(data, most) if rng.random() < 0.5 else spoiled(data, rng)[:most]

    longest = max(map(len, seeds)) + 6000
    options = [f"-timeout={HANG_S}", f"-max_len={longest}", f"-artifact_prefix={FAULTS}/{name}-"]
    atheris.Setup([name, *options, str(corpus)], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def _with_kernels():
    """Numba can't compile a function that atheris has instrumented."""
    files = (file for file in (ROOT / "src").rglob("*.py") if re.search(b"numba|kernels", file.read_bytes()))
    return [".".join(file.relative_to(ROOT / "src").with_suffix("").parts) for file in files]


def _refuse_network(event, arguments):
    if event.startswith("socket.") and event not in ("socket.__new__", "socket.gethostname"):
        raise PermissionError(f"A parser must not use the network: {event}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
