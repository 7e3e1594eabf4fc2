"""`vedette check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli.output import print_table, printable, progress_bar, remark, saying_if_compiling
from vedette.cli.serve import ConfigFile, Data
from vedette.core import words
from vedette.core.errors import InputError, VedetteError

if TYPE_CHECKING:
    from vedette.settings.site import SiteSettings
    from vedette.store.store import Stored


def check(
    file: Annotated[Path | None, typer.Argument(help="The settings file; the same as --config.")] = None,
    config: ConfigFile = None,
    data: Data = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test message to each channel.")
    ] = False,
) -> None:
    """Check the settings, and tell how often each rule would have fired on the stored history."""
    from vedette.app.features import settings_shape
    from vedette.settings.editor import SettingsEditor
    from vedette.settings.file import load_settings
    from vedette.store.folder import Folder
    from vedette.store.store import read_store

    if file and config and file != config:
        raise InputError("Name the settings file once: as the argument, or with --config.")
    path, folder = file or config, Folder(data)
    if not path and not folder.exists:
        raise InputError("There is nothing to check. Name a settings file, or a data folder with --data.")
    settings = load_settings(path, settings_shape())
    if folder.exists:
        with read_store(folder) as stored:
            settings = SettingsEditor(settings, stored.database).combined()
            print(printable(f"{path or 'What is set in the data folder'} is valid."))
            _try_rules(settings, stored)
    else:
        print(printable(f"{path} is valid."))
        _list_rules(settings)
        if settings.detect.rules:
            remark(
                f"There is no history in {folder.path} to try the rules on. Name a data folder with --data."
            )
    if send_test:
        _send_tests(settings)


def _send_tests(settings: "SiteSettings") -> None:
    from vedette.alerts import sending

    channels = {channel.key: channel for channel in settings.channels}.values()
    if not channels:
        raise InputError("There is no channel to send a test to. Add a [[notify]] entry.")
    print()
    failed = 0
    for channel in channels:
        try:
            sending.send_test(channel.url)
        except sending.SendError as error:
            failed += 1
            print(printable(f"{channel.label}: not sent. {error}"), flush=True)
        else:
            print(printable(f"{channel.label}: sent."), flush=True)
    if failed:
        raise VedetteError(f"The test did not reach {words.count(failed, 'channel')}.")


def _list_rules(settings: "SiteSettings") -> None:
    from vedette.detect.rules.explain import describe
    from vedette.detect.rules.review import in_force, review

    reviews = review(settings.detect, settings.rule_sets, [])
    if rows := [(one.rule.name, one.rule.severity, in_force(one, describe(one.rule), [])) for one in reviews]:
        print()
        print_table(("Rule", "Severity", "When"), rows)


def _try_rules(settings: "SiteSettings", stored: "Stored") -> None:
    from vedette.core.times import to_datetime
    from vedette.core.zones import find_zone
    from vedette.detect.rules.review import review
    from vedette.replays.backtest import RuleTally, backtest

    if not settings.detect.rules:
        return
    stored.series.show_as(settings.shown)
    with saying_if_compiling(), progress_bar("Trying the rules"):
        result = backtest(stored, settings.detect)
    reviews = review(settings.detect, settings.rule_sets, list(result.series))
    matched = dict.fromkeys(result.tallies, 0)
    for entry in reviews:
        matched[entry.rule.name] += len(entry.series)

    def when(time_ns: int) -> str:
        return f"{to_datetime(time_ns, find_zone(settings.timezone)):%Y-%m-%d %H:%M}"

    def row(name: str, tally: RuleTally) -> tuple[str, ...]:
        if not tally.latest:
            return name, f"{matched[name]:,}", "never", ""
        last = tally.latest[-1].began
        return (
            name,
            f"{matched[name]:,}",
            words.count(tally.alerts, "time"),
            f"{when(last.time_ns)}  {last.summary}",
        )

    rows = [row(name, tally) for name, tally in result.tallies.items()]
    print()
    print_table(("Rule", "Series", "Would have fired", "Last"), rows)
    print()
    if result.readings:
        readings = words.count(result.readings, "reading")
        print(f"Tried on {readings}, from {when(result.first_ns)} to {when(result.last_ns)}.")
    for entry in reviews:
        for problem in entry.problems:
            print(printable(f'Rule "{entry.rule.name}": {problem}'))
