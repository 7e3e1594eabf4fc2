"""The example that scores products by group, installed and run as its page says."""

import json
import re
import shlex

import pytest

from tests.support.examples import EXAMPLES, Installed

pytestmark = pytest.mark.slow

TRAIN = ("train", "few.csv", "--out", "few.model", "--method", "group-scores", "--label", "stars")
COLUMNS = ("--set", "item=product", "--set", "by=skin")
FEW = [
    *[("dry", "Balm", 5)] * 18,
    *[("Dry.", "balm", 2)] * 2,
    *[("oily", "Balm", 1)] * 20,
    *[("dry", "Gel", 3)] * 10,
    *[("oily", "Gel", 4)] * 9,
    ("dry", "Novelty", 5),
    ("dry", "Gel", ""),
    ("dry", "Gel", "inf"),
]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    package = Installed("cosmetics-recommender", tmp_path_factory.mktemp("scores"))
    rows = [("Skin", "Product", "Stars"), *FEW]
    (package.folder / "few.csv").write_text("".join(f"{';'.join(map(str, row))}\n" for row in rows))
    trained = package.run("vedette", *TRAIN, *COLUMNS, "--set", "favourable=4")
    assert "Set aside 2 rows without an item or a verdict." in trained.stderr
    return package


def ranking(package, *wishes):
    return json.loads(package.output("vedette-recommend", "few.model", *wishes, "--json"))


def test_the_pages_commands_print_what_it_shows(package):
    page = (EXAMPLES / "cosmetics-recommender/README.md").read_text("utf-8")
    commands, shown = re.search(r"```sh\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    _, simulate, *others = map(shlex.split, commands.replace("\\\n", "").splitlines())
    (package.folder / simulate[-1]).write_text(package.output(*simulate[:-2]))
    assert "".join(package.output(*command) for command in others).split() == shown.split()


def test_a_score_is_the_groups_share_drawn_towards_the_items(package):
    balm, novelty, gel = ranking(package, "skin=DRY")
    of_all = (28 + 1) / (60 + 2)
    of_balm = (18 + 10 * of_all) / (40 + 10)
    assert (balm["item"], balm["favourable"], balm["reviews"]) == ("Balm", 18, 20)
    assert balm["score"] == pytest.approx((18 + 10 * of_balm) / (20 + 10))
    assert (novelty["item"], gel["item"]) == ("Novelty", "Gel")
    assert novelty["low"] < balm["low"] < balm["score"] < balm["high"]


def test_each_group_has_its_own_ranking_with_the_items_that_only_others_tried(package):
    ranked = [(one["item"], one["reviews"]) for one in ranking(package, "skin=oily")]
    assert ranked == [("Gel", 9), ("Novelty", 0), ("Balm", 20)]


def test_predict_judges_each_row_and_knows_what_nobody_reviewed(package):
    (package.folder / "asked.csv").write_text("product,skin\nbalm,dry\nbalm,oily\nsoap,dry\n")
    said = json.loads(package.output("vedette", "predict", "few.model", "asked.csv", "--json"))
    assert [one["label"] for one in said] == ["favourable", "unfavourable", "unknown"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("vedette-recommend", "few.model", "skin=dyr"), "There are: dry, oily."),
        (("vedette-recommend", "few.model", "age=20s"), "skin=VALUE"),
        (("vedette-recommend", "few.csv", "skin=dry"), "is not a model"),
        (("vedette", *TRAIN), "--set item=product"),
        (("vedette", *TRAIN, *COLUMNS), "--set favourable=4"),
        (("vedette", *TRAIN, *COLUMNS, "--set", "favourable=6"), "No review is favourable"),
    ],
)
def test_a_mistake_is_named(package, command, cause):
    done = package.run(*command)
    assert done.returncode == 2
    assert cause in done.stderr
