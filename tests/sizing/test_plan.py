import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from vedette.cli.main import app
from vedette.core.errors import InputError
from vedette.formats.settings import convert_settings
from vedette.sizing.costs import Costs
from vedette.sizing.estate import Estate
from vedette.sizing.placement import FULL, make_plan

COSTS = Costs(
    measured_on="paper",
    server_mb=300,
    series_kb=10,
    vision_mb=200,
    reading_us=1,
    message_us=9,
    commit_us=100,
    commit_wait_ms=1,
    state_ms=100,
    change_ms=200,
    stored_bytes=2,
    sent_bytes=50,
    message_bytes=450,
)


def plan(**estate):
    return make_plan(convert_settings(estate, Estate), COSTS)


def machine(name, site, cores=1, memory_gb=1):
    return {"name": name, "site": site, "cores": cores, "memory_gb": memory_gb}


def link(one, other, mbit=10, delay="2ms"):
    return {"between": [one, other], "mbit": mbit, "delay": delay}


def cameras(count, every="250ms"):
    return [{"name": "camera", "site": "yard", "count": count, "every": every, "photo_kb": 50}]


def test_loads_and_delays_are_what_the_costs_give_by_hand():
    devices = [{"name": "probes", "site": "shed", "count": 1000, "every": "10s"}]
    made = plan(machine=[machine("pc", "office")], link=[link("shed", "office")], devices=devices)
    [placed], [load], [traffic] = made.parts, made.machines, made.links
    assert placed.delay_ms == pytest.approx(2 + 0.4 + 1 + 0.01)
    assert (load.cpu_share, load.memory_share) == pytest.approx((100 * 110e-6, 0.31))
    assert load.disk_gb_per_day == pytest.approx(100 * 86_400 * 2 / 1e9)
    assert traffic.mbit == pytest.approx(100 * 500 * 8 / 1e6)
    assert [(one.failed, one.unwatched) for one in made.failures] == [
        ("pc", ["probes"]),
        ("shed - office", ["probes"]),
    ]


def test_work_stays_at_the_edge_until_that_is_full():
    machines = [machine("cloud", "far", 16, 16), machine("fog", "yard")]
    made = plan(machine=machines, link=[link("yard", "far", delay="100ms")], cameras=cameras(2))
    assert [one.machine for one in made.parts] == ["fog", "cloud"]
    failures = {one.failed: (one.moved, one.unwatched) for one in made.failures}
    assert failures["fog"] == ({"camera 1": "cloud"}, [])
    assert failures["cloud"] == ({}, ["camera 2"])


def test_what_fits_nowhere_says_why():
    made = plan(machine=[machine("pc", "far")], link=[link("yard", "far", mbit=1)], cameras=cameras(1))
    assert made.parts[0].trouble == "the link yard - far is too thin"
    assert (
        plan(machine=[machine("pc", "far")], cameras=cameras(1))
        .parts[0]
        .trouble.endswith("reached from yard")
    )


def test_two_small_machines_are_not_one_large_one():
    small = plan(machine=[machine("a", "yard"), machine("b", "yard")], cameras=cameras(3, "200ms"))
    large = plan(machine=[machine("c", "yard", cores=2)], cameras=cameras(3, "200ms"))
    assert [one.machine for one in small.parts + large.parts] == ["a", "b", None, "c", "c", "c"]


def test_an_edge_outlives_its_link_to_the_centre():
    machines = [machine("pc", "office"), machine("pi", "shed")]
    devices = [{"name": "probes", "site": "shed"}]
    made = plan(centre="office", machine=machines, link=[link("shed", "office")], devices=devices)
    assert (made.failures[-1].unwatched, made.failures[-1].unforwarded) == ([], ["probes"])


@given(st.lists(st.integers(1, 300_000), min_size=1, max_size=5), st.integers(1, 4), st.floats(0.1, 100))
def test_nothing_is_ever_filled_past_the_mark(counts, machines, mbit):
    made = plan(
        machine=[machine(f"m{number}", f"site {number % 2}", 2, 4) for number in range(machines)],
        link=[link("site 0", "site 1", mbit)],
        devices=[{"name": f"d{at}", "site": "site 1", "count": count} for at, count in enumerate(counts)],
    )
    assert all(max(one.cpu_share, one.memory_share) <= FULL for one in made.machines)
    assert made.links[0].share <= FULL + 1e-9


def test_a_centre_without_a_machine_is_refused():
    with pytest.raises(InputError, match="not the site of any machine"):
        plan(centre="ofice", machine=[machine("pc", "office")], cameras=cameras(1))


@pytest.mark.parametrize("name", ["farm", "city"])
def test_the_examples_fit(name):
    file = str(Path(__file__).parents[2] / "examples" / "plans" / f"{name}.toml")
    assert "are calculated" in CliRunner().invoke(app, ["plan", file]).stdout
    made = json.loads(CliRunner().invoke(app, ["plan", file, "--json"]).stdout)["calculated"]
    assert all(one["machine"] for one in made["parts"])
    assert made["needs_cluster"] == (name == "city")
