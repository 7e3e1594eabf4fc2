"""The frame of the pages, with what the features have added to it."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Annotated, Any

import jinja2
from fastapi import Depends, Request
from markupsafe import Markup

from vedette.core import words
from vedette.web.extension import Pages, Wording
from vedette.web.pages.assets import plotly_address
from vedette.web.pages.forms import label_of
from vedette.web.pages.lists import FORMS
from vedette.web.replies import link


class Shell:
    def __init__(self, packages: Sequence[str], added: Sequence[Pages] = (), banner: str = "") -> None:
        """`packages` may each have `templates` and `static`. `banner` stands at the top of every page."""
        self.added, self.banner = added, banner
        self.static = _folders(packages, "static")
        self.templates = _templates(_folders(packages, "templates"))
        self.topics = {name: topic for pages in added for name, topic in pages.topics.items()}
        self.provided = {type(one): one for pages in added for one in pages.provides}
        self._forms = FORMS | {name: form for pages in added for name, form in pages.forms.items()}

    def wording_of(self, section: str) -> Wording:
        """Return a list's wording. One that has none of its own still gets a form."""
        return self._forms.get(section) or Wording(label_of(section), f"an entry to “{label_of(section)}”")


async def _shell(request: Request) -> Shell:
    shell: Shell = request.app.state.shell
    return shell


TheShell = Annotated[Shell, Depends(_shell)]


def provided(kind: type) -> Any:
    """Return a route's dependency on the object of that type which a feature provides."""

    async def find(shell: TheShell) -> object:
        return shell.provided[kind]

    return Depends(find)


def _folders(packages: Sequence[str], name: str) -> tuple[str, ...]:
    folders = (files(package) / name for package in ("vedette.web", *packages))
    return tuple(str(folder) for folder in folders if folder.is_dir())


@cache
def _templates(folders: tuple[str, ...]) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, link=link, plotly_address=plotly_address, slot=_slot)
    return templates


@jinja2.pass_context
def _slot(page: jinja2.runtime.Context, name: str, *about: object) -> Markup:
    """Render the features' panels for a place in a page."""
    panels = (pages.panels[name] for pages in page["shell"].added if name in pages.panels)
    template = page.environment.get_template
    return Markup(
        "".join(template(one.template).render(page.get_all(), **one.context(*about)) for one in panels)
    )
