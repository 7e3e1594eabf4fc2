"""Answers a query's statements, one after the other."""

from collections.abc import Mapping
from typing import Annotated

import duckdb
import msgspec

from vedette.core.errors import InputError
from vedette.core.times import EARLIEST, LATEST
from vedette.features.influxql.grammar import UNITS
from vedette.features.influxql.reply import Result, as_csv
from vedette.features.influxql.select import select
from vedette.features.influxql.session import Session
from vedette.features.influxql.shapes import parse
from vedette.features.influxql.show import show
from vedette.features.influxql.syntax import Constant, Select, Show

_Parameters = dict[str, bool | Annotated[int, msgspec.Meta(ge=EARLIEST, le=LATEST)] | float | str]
_EPOCHS = UNITS | {"n": UNITS["ns"], "us": UNITS["u"], "": None, "rfc3339": None}


def answer(asked: Mapping[str, str], session: Session, is_csv: bool) -> bytes:
    """Return the reply to a request's parameters. A statement that fails has the reason in its result."""
    if (epoch := asked.get("epoch", "")) not in _EPOCHS:
        raise InputError(f'The epoch "{epoch[:20]}" is not one of {", ".join(UNITS)}.')
    try:
        given = msgspec.json.decode(asked["params"], type=_Parameters) if asked.get("params") else {}
    except msgspec.DecodeError as error:
        raise InputError(f"The params can't be used: {error}") from error
    parameters = {name: Constant(value) for name, value in given.items()}
    results, epoch_ns = [], _EPOCHS[epoch] or (1 if is_csv else None)
    for number, statement in enumerate(parse(asked["q"], parameters)):
        session.check()
        try:
            if isinstance(statement, Select):
                results.append(Result(number, select(statement, session, epoch_ns)))
            elif isinstance(statement, Show):
                results.append(Result(number, show(statement, session, asked.get("db", ""))))
        except (InputError, duckdb.DataError) as error:
            results.append(Result(number, error=str(error)))
    # Clients that ask for chunks read them line by line.
    return as_csv(results) if is_csv else msgspec.json.encode({"results": results}) + b"\n"
