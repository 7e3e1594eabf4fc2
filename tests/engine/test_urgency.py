"""Which of a lone sender's readings may wait for a shared commit."""

import pytest

from tests.support.sites import load_config, open_site
from vedette.core.records import Readings
from vedette.core.times import SECOND
from vedette.formats.lineprotocol import LineParser
from vedette.store.folder import Folder

RULE = '[[rule]]\nname = "it"\ndevice = "a"\nmetric = "air.x"\n'
CONTROLLER = """
[[actuator]]
name = "fan"
on = { topic = "fan", payload = "on" }
off = { topic = "fan", payload = "off" }
[[hysteresis]]
name = "cooling"
switch = "fan"
levels = [{ name = "warm", device = "a", metric = "air.x", above = 5, until = 4 }]
"""


@pytest.fixture
def urgent(tmp_path, monkeypatch):
    """Send lines 10 s apart under some settings, and return the places of those that didn't wait."""

    def send(settings, lines):
        now_ns, waited = 1_773_144_060 * SECOND, []
        (tmp_path / "vedette.toml").write_text(settings)
        with open_site(Folder(tmp_path / "data"), lambda: now_ns) as site:
            site.configure(load_config(tmp_path / "vedette.toml"))
            parser, append = LineParser(site.store.series), site.store.journal.append

            def noting(*records, patient=False, **more):
                waited.extend(patient for record in records if isinstance(record, Readings))
                return append(*records, **more)

            for line in ["air,device=a x=0\nair,device=b x=0", *lines]:
                now_ns += 10 * SECOND
                with monkeypatch.context() as patch:
                    patch.setattr(site.store.journal, "append", noting)
                    site.intake.submit(parser.parse(line.encode()), "test", patient=True).result()
                site.watch()
        return [place for place, patient in enumerate(waited[1:]) if not patient]

    return send


def of_a(*values):
    return [f"air,device=a x={value}" for value in values]


@pytest.mark.parametrize(
    ("test", "values", "expected"),
    [
        ("above = 10", [1, 9.9, 11, 12, 9.9, 9, 8], [2, 4, 5]),
        ("below = -1", [5, -2, -3], [1]),
        ("inside = [4, 6]", [1, 9, 5, 5], [2]),
        ('above = 10\nfor = "15s"', [1, 11, 11, 11, 11], [1, 2, 3]),
        ('rises = 5\nwithin = "1m"', [1, 2, 4, 6, 7], [3]),
        ('above = 10\nmean = "30s"', [0, 0, 0, 20, 20, 20], [4]),
        ('is = "fault"', ['"auto"', '"auto"', '"fault"', '"fault"', '"auto"'], [2, 4]),
    ],
)
def test_a_reading_that_crosses_a_limit_does_not_wait(urgent, test, values, expected):
    assert urgent(RULE + test, of_a(*values)) == expected


def test_a_rise_within_one_write_does_not_wait(urgent):
    assert urgent(RULE + 'rises = 5\nwithin = "1m"', [*of_a(1), "\n".join(of_a(-4, 2))]) == [1]


def test_either_half_of_a_combined_rule_counts(urgent):
    rule = RULE + 'above = 10\nand = [{ device = "b", metric = "air.x", above = 5 }]'
    assert urgent(rule, [*of_a(11, 12), "air,device=b x=1", "air,device=b x=6"]) == [0, 3]


@pytest.mark.parametrize("settings", [CONTROLLER, '[[fire]]\ndevice = "a"'], ids=["controller", "fire watch"])
def test_what_a_controller_or_the_fire_watch_goes_by_never_waits(urgent, settings):
    assert urgent(settings, ["air,device=b x=1", *of_a(1, 1)]) == [1, 2]


@pytest.mark.parametrize(("settings", "expected"), [("", []), (RULE + "above = 10", [0]), (CONTROLLER, [0])])
def test_a_new_series_waits_only_if_nothing_could_be_about_it(urgent, settings, expected):
    assert urgent(settings, ["air,device=c x=1", "air,device=c x=1"]) == expected
