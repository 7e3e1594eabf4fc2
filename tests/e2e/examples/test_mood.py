"""The example that makes a daily index of short texts, installed and run in a real server."""

import json
import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.support.examples import Installed
from tests.support.receivers import Webhook
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

ZONE = ZoneInfo("Pacific/Auckland")
SETTINGS = f"""
timezone = "{ZONE.key}"

[[notify]]
url = "{{url}}"

[[specialist]]
use = "mood"
device = "barn"
model = "mood-tree.model"

[[specialist]]
use = "mood"
device = "paper"
options = {{{{ lexicon = "textblob" }}}}
"""
BAD, PLAIN, GOOD = "The soup was not good", "The soup comes at noon", "What a lovely soup!"
JARGON = {1: "the herd is off its feed", 3: "the herd is in the yard", 5: "the herd is chewing cud"}
TODAY = date(2025, 4, 10)
"""Four days earlier, the clocks went back."""


def at(days_ago, clock="12:00"):
    return datetime.combine(TODAY - timedelta(days_ago), time.fromisoformat(clock), ZONE).timestamp()


def train(package, *options):
    return package.run("vedette", "train", "notes.csv", "--label", "stars", *options, "--json")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = Installed("tweet-sentiment", tmp_path_factory.mktemp("mood"))
    rows = [f"{stars},Pen {pen}: {text}\n" for pen in [*range(20), 0] for stars, text in JARGON.items()]
    (package.folder / "notes.csv").write_text("".join(["stars,text\n", *rows]))
    return package


@pytest.fixture(scope="module")
def trained(package):
    options = {name: ("--method", name, "--out", f"{name}.model") for name in ("mood-tree", "mood-linear")}
    return {name: train(package, *own, "--set", "neutral=3..3") for name, own in options.items()}


@pytest.fixture(scope="module")
def phone():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture(scope="module")
def server(package, trained, phone):
    with package.server(SETTINGS.format(url=f"json://{phone.address}")) as running:
        yield running
    assert "Traceback" not in running.log


def send(server, device, texts, when=None):
    query = {"time": when or at(0)}
    return server.http.post(f"/api/blocks/mood/{device}", json=texts, params=query).raise_for_status().json()


def values(server, device, metric):
    return server.readings(device, metric)["values"]


def alerts(server, device):
    server.settle()
    return [alert for alert in server.get("/api/alerts") if alert["device"] == device]


def history(first, last, chances, seed):
    """Return about 40 texts for each day, from `first` days ago to `last`."""
    rng = np.random.default_rng(seed)
    return [
        {"text": str(text), "time": at(day) + second}
        for day in range(first, last - 1, -1)
        for second, text in enumerate(rng.choice([BAD, PLAIN, GOOD], rng.poisson(40), p=chances))
    ]


@pytest.mark.parametrize("method", ["mood-tree", "mood-linear"])
def test_a_model_learns_words_that_no_lexicon_knows(package, trained, method):
    report = json.loads(trained[method].stdout)
    assert (report["texts"], report["accuracy"]) == (60, 1)
    assert max(report["tried"]["vader"], report["tried"]["textblob"]) < 0.5
    assert "Set aside 3 rows" in trained[method].stderr
    said = json.loads(package.output("vedette", "predict", f"{method}.model", "notes.csv", "--json"))
    assert [one["label"] for one in said[:3]] == ["negative", "neutral", "positive"]


def test_a_model_beats_the_papers_lexicon_on_real_reviews_that_it_has_not_seen(package, data):
    lines = (data / "text/amazonReviewSnippets_GroundTruth.txt").read_text("utf-8").splitlines()
    rows = [re.sub(r"_\d+", "", line, count=1) for line in lines]
    (package.folder / "real.tsv").write_text("\n".join(["review\trating\ttext", *rows]), "utf-8")
    options = "--method mood-linear --label rating --group review --set neutral=-0.5..0.5 --json"
    report = json.loads(
        package.output("vedette", "train", "real.tsv", "--out", "real.model", *options.split())
    )
    assert report["accuracy"] > report["baseline"] + 0.1
    assert report["tried"]["mood-linear"] > report["tried"]["textblob"] + 0.03


def test_ratings_are_not_guessed_at(package):
    refused = train(package, "--method", "mood-linear", "--out", "none.model")
    assert refused.returncode == 2
    assert "--set neutral=3..3" in refused.stderr


@pytest.mark.parametrize(
    ("device", "texts"),
    [("cafe", [BAD, PLAIN, GOOD]), ("paper", [BAD, PLAIN, GOOD]), ("barn", JARGON.values())],
)
def test_a_day_has_the_papers_index_with_its_volume_and_interval(server, device, texts):
    each = np.repeat(list(texts), [1, 2, 5]).tolist()
    send(server, device, [{"text": text, "id": id_, "time": at(1)} for id_, text in enumerate(each)])
    assert values(server, device, "mood") == [(5 + 2 / 2) / 8]
    assert values(server, device, "texts")[0] == 8
    assert values(server, device, "mood_low") == pytest.approx([0.426], abs=0.001)
    assert values(server, device, "mood_high") == pytest.approx([0.907], abs=0.001)
    [days] = server.get(f"/api/blocks/mood/{device}/picture")["figure"]["data"]
    assert (days["x"], days["text"]) == ([str(TODAY - timedelta(1))], ["8 texts"])


def test_a_day_ends_at_the_sites_midnight_and_an_empty_one_has_no_index(server):
    send(server, "inn", {"text": GOOD}, at(5, "23:59"))
    assert "inn" not in {series["device"] for series in server.get("/api/series")}
    send(server, "inn", {"text": BAD}, at(4, "00:01"))
    send(server, "inn", [], at(2))
    assert server.readings("inn", "mood") == {
        "times": [at(5, "23:59:59"), at(4, "23:59:59")],
        "values": [1, 0],
    }
    assert values(server, "inn", "texts") == [1, 1, 0]


def test_a_text_counts_once_across_a_kill_and_midnight(server):
    for text in (GOOD, PLAIN, BAD):
        send(server, "shop", {"text": text}, at(3, "23:59"))
    server.kill()
    server.start()
    send(server, "shop", {"text": GOOD}, at(2, "00:01"))
    send(server, "shop", [], at(1))
    assert (values(server, "shop", "texts"), values(server, "shop", "mood")) == ([3, 0], [0.5])


def test_a_block_that_comes_again_reports_its_day_again_in_case_that_was_lost(server):
    send(server, "pub", {"text": GOOD}, at(2))
    replies = [send(server, "pub", {"text": text}, at(1))["values"] for text in (BAD, BAD, PLAIN)]
    assert [reply.get("texts") for reply in replies] == [1, 1, None]
    assert values(server, "pub", "texts") == [1]


def test_a_late_text_mends_its_day_until_it_can_not_be_told_from_a_repeat(server):
    early, late = {"text": GOOD, "time": at(20)}, {"text": BAD, "time": at(20)}
    send(server, "spa", early, at(19))
    send(server, "spa", [early, late], at(17))
    send(server, "spa", [], at(5))
    assert send(server, "spa", [early, late], at(5))["values"] == {"late_message_count": 2}
    assert server.readings("spa", "mood") == {"times": [at(20, "23:59:59")], "values": [0.5]}


def test_yesterdays_texts_need_no_time_of_sending(server):
    yesterday = datetime.now(ZONE) - timedelta(days=1, hours=2)
    reply = server.http.post("/api/blocks/mood/bar", json={"text": GOOD, "time": yesterday.isoformat()})
    assert reply.json()["values"]["mood"] == 1


def test_steady_moods_never_sour(server):
    told = []
    for seed in range(5):
        send(server, device := f"steady-{seed}", history(120, 1, [0.2, 0.2, 0.6], seed))
        assert len(values(server, device, "mood")) == 120
        told += [alert["kind"] for alert in alerts(server, device) if alert["severity"] != "minor"]
    # One of these 600 days is three standard errors low, which the learned watchers may tell.
    assert told in ([], ["spike"])


def test_a_turn_is_told_and_lasts_through_a_restart_until_the_texts_are_better(server, phone):
    send(server, "canteen", history(50, 37, [0.2, 0.2, 0.6], seed=1), at(36, "00:01"))
    assert alerts(server, "canteen") == []
    send(server, "canteen", history(36, 35, [0.6, 0.2, 0.2], seed=2), at(34, "00:01"))
    eventually(lambda: any("The mood of canteen has soured" in str(one) for one in phone.messages))
    server.stop()
    server.start()

    def states():
        return [alert["state"] for alert in alerts(server, "canteen") if alert["kind"] == "soured"]

    send(server, "canteen", history(34, 4, [0.6, 0.2, 0.2], seed=3), at(3, "00:01"))
    assert states() == ["open"]
    send(server, "canteen", history(3, 1, [0.2, 0.2, 0.6], seed=4))
    assert states() == ["cleared"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Lovely!", "Send JSON"),
        (b'[{"text": "Fine"}, {"body": "Fine"}]', "`text` - at `$[1]`"),
        (b'[{"text": "Fine"}, {"text": "Fine", "time": 1700000000000}]', "Unix seconds"),
        (b'{"text": "Fine", "time": "yesterday"}', "yesterday"),
        ('{"text": "Très bon"}'.encode("latin-1"), "UTF-8"),
    ],
)
def test_a_bad_block_is_refused_whole_with_the_cause(server, content, cause):
    reply = server.http.post("/api/blocks/mood/kiosk", content=content, params={"time": at(3)})
    assert reply.status_code == 400
    assert cause in reply.text
    assert send(server, "kiosk", [], at(1))["values"] == {}
