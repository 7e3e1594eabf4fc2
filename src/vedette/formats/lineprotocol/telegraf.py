"""Telegraf, some of whose inputs use the tag `device` for a part of the host, such as a disk."""

import re

from vedette.formats.lineprotocol.fields import Head

_ABOUT_PARTS = re.compile(
    r"disk(io)?|dmcache|hddtemp|infiniband|temp|wireguard_\w+|smart(_device|_attribute|ctl\w*)"
    r"|sysstat\w*|(docker|ecs)_container_blkio"
    r"|node_(disk|filesystem|md|network|nvme|arp|infiniband)_\w+"  # Scraped from Prometheus' node exporter.
)
# An input's measurement can be renamed. The names that Linux and Windows give to such parts remain.
_PART = re.compile(
    r"/dev/.+|mapper/.+|(s|v|xv)d[a-z]\d*|nvme\d+(n\d+(p\d+)?)?|mmcblk\d+(p\d+)?|dm-\d+|[A-Z]:"
    r"|(eth|wlan|docker)\d+|(en|wl)p\d+s\d+\w*"
)


def is_part_of_host(head: Head) -> bool:
    """Telegraf adds `host` to all that it passes on, but `air,device=freezer,host=pi` is the freezer's."""
    measurement, tags = head.measurement, dict(head.tags)
    if "device" not in tags or "host" not in tags:
        return False
    if measurement == "temp" and "sensor" not in tags:  # Many call their own thermometers so.
        return False
    return bool(_ABOUT_PARTS.fullmatch(measurement) or _PART.fullmatch(tags["device"]))
