"""Keeps the tyres and phones that pass a radio receiver from becoming devices."""

from vedette.core.times import HOUR, MINUTE
from vedette.formats.dialects.collector import Collector

STAY = HOUR
"""This is longer than a phone keeps one Bluetooth address, which is about a quarter of an hour."""
LONGEST_PAUSE = 10 * MINUTE
MAX_WAITING = 2000

_RECEIVERS = "vedette/passers-by"


def has_stayed(out: Collector, device: str, longest_pause: int = LONGEST_PAUSE) -> bool:
    """Note that something was heard that usually passes by, and return whether it counts as a device."""
    if out.has_series(device) and not out.own_device:
        return True
    waiting = out.device(out.own_device or _RECEIVERS).notes.setdefault("passers-by", {})
    now_ns = out.context.clock()
    first_ns, last_ns = waiting.pop(device, (now_ns, now_ns))
    if now_ns - last_ns > longest_pause:
        first_ns = now_ns
    waiting[device] = first_ns, now_ns
    if len(waiting) > MAX_WAITING:
        del waiting[next(iter(waiting))]
    if now_ns - first_ns < STAY:
        return False
    if not out.own_device:
        out.admit(device)
    return True
