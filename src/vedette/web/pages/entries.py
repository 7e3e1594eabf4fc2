"""Which entry of the settings a page's form writes to."""

import glob
from typing import Any, NamedTuple
from urllib.parse import quote

from vedette.settings.editor import SettingsEditor


class FormTarget(NamedTuple):
    call: str
    """The API call that stores it."""
    fields: dict[str, Any]
    key: str


def own_entry(editor: SettingsEditor, section: str, **names: str) -> FormTarget:
    """Find the stored entry about just this device, or this device and metric, or else make a new one."""
    about = {field: glob.escape(name) for field, name in names.items()}
    key, fields = f"for {' / '.join(names.values())}", about
    for stored_key, stored in editor.entries(section):
        if stored_key is not None and all(stored.get(field) == name for field, name in about.items()):
            key, fields = stored_key, stored
    return FormTarget(f"PUT /api/settings/{section}/{quote(key, safe='')}", fields, key)
