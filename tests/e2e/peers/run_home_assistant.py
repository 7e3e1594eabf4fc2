"""Runs Home Assistant's core with only the integrations that a test names. It runs on that program's Python.

Its own command always sets up analytics and the marketplace, and falls back on all addresses and the cloud.

Usage: run_home_assistant.py FOLDER PORT BROKER_PORT BROKER_TOKEN
"""

import asyncio
import json
import logging
import sys
from datetime import timedelta
from pathlib import Path

from homeassistant import auth, bootstrap, config, config_entries, core, core_config, loader, setup
from homeassistant.components.http import config as http
from homeassistant.components.network import util as network
from homeassistant.helpers import recorder, storage


async def main(folder, port, broker_port, broker_token):
    network.async_get_source_ip = lambda target: "127.0.0.1"  # It would ask for the route to the internet.
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, settings["homeassistant"])
    await _listen_on_loopback(hass, port)
    recorder.async_initialize_recorder(hass)
    for domain in settings:
        if domain == "mqtt_statestream":
            await _add_broker(hass, broker_port, broker_token)
        assert await setup.async_setup_component(hass, domain, settings), domain
    tokens = {group: await _token(hass, group) for group in ("system-admin", "system-users")}
    await hass.async_start()
    (folder / "tokens.json").write_text(json.dumps(tokens))
    await asyncio.Event().wait()


async def _listen_on_loopback(hass, port):
    stable = http.HTTP_STORAGE_SCHEMA({"server_host": "127.0.0.1", "server_port": port})
    store = storage.Store(
        hass, http.STORAGE_VERSION, http.STORAGE_KEY, minor_version=http.STORAGE_MINOR_VERSION
    )
    await store.async_save(
        {http.KEY_STABLE: stable, http.KEY_PENDING: None, http.KEY_YAML_MIGRATION_DONE: True}
    )


async def _add_broker(hass, port, token):
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    others = {"set_client_cert": False, "set_ca_cert": "off"}
    answer = {"broker": "127.0.0.1", "port": port, "username": token, "other_settings": others}
    done = await hass.config_entries.flow.async_configure(form["flow_id"], answer)
    assert done["type"] == "create_entry", done


async def _token(hass, group):
    user = await hass.auth.async_create_user(group, group_ids=[group])
    lasting = await hass.auth.async_create_refresh_token(
        user,
        client_name="Tests",
        token_type="long_lived_access_token",
        access_token_expiration=timedelta(days=1),
    )
    return hass.auth.async_create_access_token(lasting)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]))
