"""Results go to standard output; progress and remarks go to standard error. Users' text stays text."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Replace the control characters with which a name could drive the terminal."""
    return _CONTROL.sub("?", text)


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_json(result: Any) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(result)) + b"\n")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. Only the last column wraps, and only in a terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(printable(header)), no_wrap=header != headers[-1], overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 4000).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that sets a bar's share done. The bar shows only in a terminal, and goes away."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=None)
        yield lambda share: bar.update(task, total=1, completed=share)


@contextmanager
def saying_if_compiling() -> Iterator[None]:
    from vedette.core.kernel_cache import before_compiling

    with before_compiling(
        lambda: remark("Compiling for this computer. That takes a minute, and only this once.")
    ):
        yield
