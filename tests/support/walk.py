"""Finds every kind of page by following links, and says what is wrong with one on a small phone."""

import re
from urllib.parse import parse_qsl, urlsplit

SMALLEST_PHONE = {"width": 320, "height": 640}

_LINKS = """[...document.querySelectorAll('a[href]:not([download])')]
  .filter(link => link.origin === location.origin).map(link => link.pathname + link.search)"""
_NOT_PAGES = re.compile(r"/api/|/static/|\.\w{3,4}$")

# A link within a sentence or a table is as high as its line. All else that is tapped is a finger's size.
_MISFITS = """() => {
  const scope = document.querySelector('dialog[open]') ?? document.documentElement;
  const shown = selector => [...scope.querySelectorAll(selector)].filter(one =>
    one.checkVisibility() && !one.closest('.unseen, .skip, .plot, .drawing, svg'));
  const name = one => `<${one.localName} ${one.className}> ${one.textContent.trim().slice(0, 30)}`;
  const box = one => (one.matches('input') && one.closest('label') || one).getBoundingClientRect();
  const scrolls = one => one !== scope && (
    getComputedStyle(one.parentElement).overflowX === 'auto' && one.parentElement !== scope
    || scrolls(one.parentElement));
  const width = document.documentElement.clientWidth;
  const targets = shown('button:not(.link), .button, .tabs > *, nav a, summary, select, input');
  return [
    ...scope.scrollWidth > scope.clientWidth ? ['it scrolls sideways'] : [],
    ...shown('body *').filter(one => (box(one).right > width + 1 || box(one).left < -1) && !scrolls(one))
      .slice(0, 3).map(one => `off the screen: ${name(one)}`),
    ...targets.filter(one => !one.matches('input, select') && one.scrollWidth > one.clientWidth + 1)
      .map(one => `cut off: ${name(one)}`),
    ...targets.filter(one => Math.min(box(one).width, box(one).height) < 43.5)
      .map(one => `too small to tap: ${name(one)}`),
  ];
}"""
# What is meant to be typed or copied stands in `code` or `pre`.
_PROSE = """() => {
  const copy = document.body.cloneNode(true);
  for (const part of copy.querySelectorAll('code, pre, script, textarea, datalist, .plot')) part.remove();
  for (const part of copy.querySelectorAll('*')) part.append(' ');
  return `${document.title} ${copy.textContent}`;
}"""
_JARGON = re.compile(
    r"\w+(?:Error|Exception|Timeout)\b"  # an exception's name
    r"|(?<![/\w])[a-z]+(?:_[a-z]+)+\b|\(\w+=|\b(?=\w*[a-f])(?=\w*\d)[0-9a-f]{12,}\b|\{\""  # a key, or JSON
    r"|\d\.\d\d+ seconds|\bnan\b|\bundefined\b"
)


def every_page(page):
    """Opens one page of each kind that links lead to, and yields its address."""
    waiting, seen = ["/"], {_kind("/")}
    for address in waiting:
        assert page.goto(address).ok, address
        for found in page.evaluate(_LINKS):
            if _kind(found) not in seen and not _NOT_PAGES.search(urlsplit(found).path):
                seen.add(_kind(found))
                waiting.append(found)
        yield address


def faults(page):
    """What is wrong with the page and its dialogs, with text of the usual size and of twice that."""
    found = [f"jargon: {word}" for word in _JARGON.findall(page.evaluate(_PROSE))]
    for size in ("100%", "200%"):
        page.evaluate("size => document.documentElement.style.fontSize = size", size)
        misfits = page.evaluate(
            f"""() => [({_MISFITS})(), ...[...document.querySelectorAll('dialog')].map(dialog => {{
              dialog.showModal();
              try {{ return ({_MISFITS})(); }} finally {{ dialog.close(); }}
            }})].flat()"""
        )
        found += [f"at {size}, {misfit}" for misfit in misfits]
    return list(dict.fromkeys(found))


def _kind(address):
    """Pages that differ only in what they show, such as two devices, are of one kind."""
    parts = urlsplit(address)
    query = dict(parse_qsl(parts.query))
    return re.sub(r"[^/]*\d[^/]*", "*", parts.path), query.get("list")
