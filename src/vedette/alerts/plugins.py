"""Finds Apprise's plugin for a URL. To find any, Apprise itself imports all of them, which takes 17 MB."""

import re
from contextlib import suppress
from importlib import import_module
from typing import Any

_COMMON = {
    "jsons?": ("custom_json", "NotifyJSON"),
    "mailtos?": ("email", "NotifyEmail"),
    "ntfys?": ("ntfy", "NotifyNtfy"),
    "tgram": ("telegram", "NotifyTelegram"),
}


def instantiate(url: str, asset: Any) -> Any:
    """Return what `Apprise.instantiate` does. It is left whatever is uncommon, odd or wrong."""
    import apprise

    for schemes, (module, name) in _COMMON.items():
        if re.fullmatch(rf"{schemes}://[^#\s]*[^#\s?&]", url):
            with suppress(Exception):
                plugin = getattr(import_module(f"apprise.plugins.{module}"), name)
                service = plugin(**plugin.parse_url(url) | {"asset": asset, "tag": set()})
                if service.enabled and service.url():
                    return service
    return apprise.Apprise.instantiate(url, asset)
