"""All the parts as one site.

`python -m tests.e2e.whole_site.machine [SEED]` is the long run of `make fuzz`.
"""

import os
import random
import sys

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.e2e.whole_site.identities import Identities
from tests.e2e.whole_site.telling import Telling
from tests.e2e.whole_site.vents import Vents

BATCH = 9
"""From ten sites on, Hypothesis spends most of a short run on near copies of the ones before."""


class WholeSite(Telling, Vents, Identities):
    """A new part is added to these bases."""


def explore(from_seed, batches, steps, new_site=WholeSite, shrinks=True):
    chosen = settings(
        max_examples=BATCH,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=list(Phase) if shrinks else [Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    for number in range(batches):
        run_state_machine_as_test(seed(f"{from_seed} {number}")(lambda: new_site()), settings=chosen)


if __name__ == "__main__":
    chosen = int(sys.argv[1]) if sys.argv[1:] else random.randrange(10**6)
    print(f"Whole sites from the seed {chosen}.", flush=True)
    explore(chosen, batches=int(os.environ.get("FUZZ_EXAMPLES", 30)), steps=60)
