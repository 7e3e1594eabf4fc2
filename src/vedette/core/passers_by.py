"""What marks a device that a radio receiver heard only in passing, such as a phone or a car's tyre."""

import re

from vedette.core.series import Series
from vedette.core.times import MINUTE

BRIEF = 2 * MINUTE

_has_radio_name = re.compile(
    r"""
    (^|/|mac-)([0-9A-Fa-f]{2}[:-]?){6}($|/)  # a Bluetooth address
    | /devices/[^/]+/.                       # rtl_433's model and id
    | ^[A-Z][\w.-]*(/[\w.-]+)*/\d+$          # the same from OpenMQTTGateway
    """,
    re.VERBOSE,
).search


def may_be_passing(series: Series) -> bool:
    """Return whether its device goes only by what a receiver heard, with no name that someone gave it."""
    return not series.device_title and bool(_has_radio_name(series.device))
