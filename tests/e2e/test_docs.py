"""The manual's links lead somewhere, its settings load, and its Python runs."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.support.sites import SiteSettings
from vedette.features.robots.onboard.settings import RobotSettings
from vedette.formats.settings import convert_settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = sorted((ROOT / "examples").rglob("README.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def sections(page):
    """Return the text under each heading, by its anchor."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)
    _, *parts = re.split(r"^#+ (.+)", prose, flags=re.MULTILINE)
    anchors = (re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in parts[::2])
    return dict(zip(anchors, parts[1::2], strict=True))


def figures(text):
    return set(re.findall(r"\d+(?:[.,]\d+)*%?", text))


@pytest.mark.parametrize("page", PAGES + EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in sections(target), f"{path}#{anchor}"


def test_each_promise_names_a_test_that_exists():
    named = re.findall(r"\[(.+?)]\(\.\./(tests/.+?)\)", (ROOT / "docs/promises.md").read_text("utf-8"))
    assert named
    for sentence, path in named:
        assert f"def test_{sentence.lower().replace(' ', '_')}(" in (ROOT / path).read_text("utf-8")


def test_each_figure_in_the_table_of_methods_stands_in_the_section_that_it_links_to():
    rows = re.findall(r"^\| (.+) \|$", (ROOT / "docs/methods.md").read_text("utf-8"), re.MULTILINE)[1:]
    assert len(rows) == 34
    link = re.compile(r"]\(([^)#]+)#([^)]+)\)")
    for method, _, _, ours, _ in (row.split(" | ") for row in rows):
        sources = "".join(sections(ROOT / "docs" / path)[anchor] for path, anchor in link.findall(ours))
        assert figures(link.sub("", ours)) <= figures(sources), method


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_settings_load(page):
    for block in blocks(page, "toml"):
        given = tomllib.loads(re.sub(r"\$\{\w+}", "json://example.org", block))
        if "checkpoint" in given:
            assert convert_settings(given, RobotSettings).route
        elif not given.keys() & {"tls", "model", "known"}:  # These name files.
            assert convert_settings(given, SiteSettings) != SiteSettings()


def test_the_python_examples_find_their_fault(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs/python.md", "python")), {})
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["5000", "5000"]
