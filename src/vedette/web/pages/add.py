"""The first run: from a token to a test message."""

import glob
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Request, Response

from vedette.core.errors import NotFoundError
from vedette.core.hosts import outside_name
from vedette.core.links import Listening
from vedette.core.names import unused
from vedette.core.partitions import IDS_PER_PARTITION, PAGE_PATIENCE_S, SiteQuestion
from vedette.core.series import Series
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.sets import SETS, suitable_sets
from vedette.engine.services import Services
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.settings import channel_row, in_short, sections_of
from vedette.web.pages.standing import Standing, next_ids
from vedette.web.rejects import rejects_of
from vedette.web.settings import Editor, new_key
from vedette.web.shell import TheShell

MOST_DEVICES = 8
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

router = APIRouter()


class Sender(NamedTuple):
    """A kind of device. In its snippet, the browser fills in TOKEN and DEVICE."""

    title: str
    about: str
    symbol: str
    where: str
    snippet: str
    is_hub: bool = False
    """It names its devices by itself, so its token may write for any."""


SENDERS = {
    "http": Sender(
        *("Anything with HTTP", "Your own firmware, or a script", "code"),
        "Run this to try it, which stores nothing. Then have the device post its own values in the same way, "
        'like {"temperature": "4.2 °C"}.',
        "curl {url}/api/devices/DEVICE \\\n  -H 'Authorization: Bearer TOKEN' \\\n"
        """  -d '{{"vedette_trial": "hello"}}'""",
    ),
    "mqtt": Sender(
        *("Anything with MQTT", "A bare value or JSON, on any topic", "code"),
        "Run this to try it, which stores nothing. Then have the device publish its own values, with a name "
        "such as temperature at the end of the topic.",
        "mosquitto_pub -h {host} -p {mqtt_port} -u TOKEN \\\n  -t sensors/DEVICE/vedette_trial -m hello",
    ),
    "tasmota": Sender(
        *("Tasmota", "Plugs, relays and sensors", "chip"),
        "Paste this into the device's console.",
        "Backlog MqttHost {host}; MqttPort {mqtt_port}; MqttPassword TOKEN; Topic DEVICE; TelePeriod 60",
    ),
    "esphome": Sender(
        *("ESPHome", "ESP32 and ESP8266 boards", "chip"),
        "Add this to the device's YAML, and install it. If it has a relay, put the last line under wifi: "
        "and api: too, or it restarts with the relay off after 15 minutes without a connection.",
        'mqtt:\n  broker: {host}\n  port: {mqtt_port}\n  username: "TOKEN"\n  reboot_timeout: 0s',
        is_hub=True,
    ),
    "shelly": Sender(
        *("Shelly", "Plugs, relays and meters", "chip"),
        "Enter these on the device's own page, under MQTT.",
        "Server: {host}:{mqtt_port}\nUser name: TOKEN",
        is_hub=True,
    ),
    "zigbee2mqtt": Sender(
        *("Zigbee2MQTT", "All of your Zigbee devices", "radio"),
        "Put this in its configuration.yaml. If it has a broker already, have Vedette read from that one.",
        'mqtt:\n  server: {mqtt}://{host}:{mqtt_port}\n  user: vedette\n  password: "TOKEN"',
        is_hub=True,
    ),
    "zwave": Sender(
        *("Z-Wave JS UI", "All of your Z-Wave devices", "radio"),
        "Enter these in its settings, under MQTT and Gateway. Only the entire value object has the unit.",
        "Host url: {mqtt}://{host}\nPort: {mqtt_port}\nPrefix: zwave\nUsername: vedette\nPassword: TOKEN\n"
        "Payload type: Entire Z-Wave value Object",
        is_hub=True,
    ),
    "rtl_433": Sender(
        *("rtl_433", "433 and 868 MHz sensors, by a radio stick", "radio"),
        "Start it like this. Each sensor that it hears becomes a device, your neighbours' too.",
        "rtl_433 -F {mqtt}://{host}:{mqtt_port},user=vedette,pass=TOKEN",
        is_hub=True,
    ),
    "openmqttgateway": Sender(
        *("OpenMQTTGateway", "Bluetooth and radio sensors; Theengs too", "radio"),
        "Enter these on the gateway's own page, under MQTT.",
        "Server: {host}\nPort: {mqtt_port}\nUser name: vedette\nPassword: TOKEN",
        is_hub=True,
    ),
    "homie": Sender(
        *("Homie", "Devices that follow versions 3 to 5", "chip"),
        "Enter these in the device's MQTT settings.",
        "Host: {host}\nPort: {mqtt_port}\nBase topic: homie/\nUser name: vedette\nPassword: TOKEN",
        is_hub=True,
    ),
    "ecowitt": Sender(
        *("Ecowitt", "Weather stations and their sensors", "radio"),
        "In the station's app or page, enter these under Weather Services, Customized.",
        "Protocol: Ecowitt\nServer: {host}\nPort: {port}\nPath: /api/ecowitt?token=TOKEN",
    ),
    "wunderground": Sender(
        *("Weather Underground", "Any station that can upload to it", "radio"),
        "Enter these as a custom server in the station's settings.",
        "Server: {host}\nPort: {port}\nPath: /weatherstation/updateweatherstation.php?\n"
        "Station ID: DEVICE\nKey or password: TOKEN",
    ),
    "things-stack": Sender(
        *("The Things Stack", "LoRaWAN, by a webhook", "radio"),
        "Add a JSON webhook for uplink messages. The devices need a payload formatter.",
        "URL: {url}/api/things-stack\nAuthorization: Bearer TOKEN",
        is_hub=True,
    ),
    "chirpstack": Sender(
        *("ChirpStack", "LoRaWAN, by an HTTP integration", "radio"),
        "Add an HTTP integration, in JSON, with this header. The device profile needs a codec.",
        "URL: {url}/api/chirpstack\nAuthorization: Bearer TOKEN",
        is_hub=True,
    ),
    "influx": Sender(
        *("Telegraf", "Or anything that writes to InfluxDB", "code"),
        "Add this to telegraf.conf. Other InfluxDB clients take the same address and token.",
        '[[outputs.influxdb_v2]]\n  urls = ["{url}"]\n  token = "TOKEN"\n'
        '  organization = "any"\n  bucket = "any"',
        is_hub=True,
    ),
    "thingspeak": Sender(
        *("A ThingSpeak sketch", "Change its host and its key", "code"),
        "Use the token as the write key, and this address in place of ThingSpeak's.",
        "Address: {url}/update\nWrite key: TOKEN",
    ),
    "thingsboard": Sender(
        *("A ThingsBoard device", "Change its host and its token", "code"),
        "Use the token as the access token, and this address in place of ThingsBoard's. To try it:",
        """curl {url}/api/v1/TOKEN/telemetry -d '{{"vedette_trial": "hello"}}'""",
    ),
}


@dataclass
class _Arrival:
    device: str
    title: str
    newest: list[tuple[Series, float]]
    time_ns: int
    rules: list[str]
    """The names of the rules that apply already."""
    offered: list[str]
    drafts: list[tuple[dict[str, Any], str]]
    """For each series, a rule about it alone that lacks only its limits, and what to call the choice."""

    @property
    def pattern(self) -> str:
        """Return a pattern that fits only this device."""
        return glob.escape(self.device)


class WhatArrived(SiteQuestion[tuple[list[_Arrival], int]], frozen=True):
    """Asks for a device, or for the first of those with new series, and for the number of all."""

    device: str
    since: list[int]
    patience_s = PAGE_PATIENCE_S


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhatArrived, partial(_arrived, services))


@router.get("/add", dependencies=[signed_in("administer")])
def add(
    request: Request,
    services: TheServices,
    shell: TheShell,
    editor: Editor,
    kind: str = "",
    device: str = "",
    since: Annotated[list[int] | None, Query()] = None,
) -> Response:
    """Show how to add a device. Wait for `device` or any new one. `since` has each partition's next id."""
    sources = {name: shell.wording_of(name) for name in sections_of(editor, shell, "connections")}
    if not kind:
        return page(request, "add/kinds.html", senders=SENDERS, sources=sources, since=next_ids(services))
    if kind not in SENDERS and kind not in sources:
        raise NotFoundError(f'There is no kind of device called "{kind}".')
    sender, listening, found = SENDERS.get(kind), request.app.state.listening, []
    if device or not sender or sender.is_hub:
        found = list(services.store.partitions.ask(WhatArrived(device, since or [])).replies.values())
    arrivals = [arrival for own, _ in found for arrival in own][:MOST_DEVICES]
    standing = Standing(services)

    def states(section: str) -> list[tuple[str, str | None]]:
        return standing.links_of(*(entry for _, entry in editor.decoded(section)))

    return page(
        request,
        "add/steps.html",
        title=sender.title if sender else sources[kind].title,
        sender=sender,
        snippet=sender and sender.snippet.format(**_addresses(request, listening)),
        lacks_broker=sender and "{mqtt_port}" in sender.snippet and listening.mqtt_port is None,
        only_here=listening.host in _LOOPBACK and request.url.hostname in _LOOPBACK,
        links=[] if sender else states(kind),
        device=device,
        arrivals=arrivals,
        has_tried=services.messages.has_tried(device),
        further=max(0, sum(count for _, count in found) - MOST_DEVICES),
        rejects=rejects_of(services, device),
        sets={
            name: (one.source, [in_short(rule, services.settings.units) for rule in one.rules])
            for name, one in SETS.items()
        },
        heartbeats=states("heartbeat"),
        channels=[channel_row(standing, None, channel) for channel in services.settings.channels],
        is_tested=any(
            (state := standing.channel(one.key)).is_tested and not state.trouble
            for one in services.settings.channels
        ),
        key=new_key(services),
    )


def _arrived(services: Services, asked: WhatArrived) -> tuple[list[_Arrival], int]:
    index, first = services.store.series, services.store.partitions.site_id(0)
    own = [id_ - first for id_ in asked.since if 0 <= id_ - first < IDS_PER_PARTITION]
    new = (index[id_].device for id_ in range(max(own, default=0), len(index)))
    devices = [asked.device] if asked.device else list(dict.fromkeys(new))
    arrivals = [arrival for name in devices[:MOST_DEVICES] if (arrival := _arrival(services, name))]
    return arrivals, len(arrivals if asked.device else devices)


def _arrival(services: Services, device: str) -> _Arrival | None:
    index, settings, totals = services.store.series, services.settings, services.store.history.current()
    ids = [id_ for id_ in index.of_device(device) if id_ < len(totals) and totals["count"][id_]]
    if not ids:
        return None
    newest, matcher = {index[id_]: float(totals["last_value"][id_]) for id_ in ids}, Matcher(settings.detect)
    used = [
        one.ready_made for one in settings.rule_sets if not one.group and index.goes_by(device, one.device)
    ]
    return _Arrival(
        device,
        index[ids[0]].device_title or device,
        list(newest.items()),
        int(totals["last_ns"][ids].max()),
        list(dict.fromkeys(rule.name for series in newest for rule in matcher.of(series))),
        [name for name in suitable_sets(newest) if SETS[name] not in used],
        [_draft(series, settings.rule_names) for series in newest],
    )


def _draft(series: Series, taken: list[str]) -> tuple[dict[str, object], str]:
    title = series.caption
    rule: dict[str, object] = {
        "name": unused(f"Limit for {series.device_title or series.device} {title}"[:190], taken),
        "device": glob.escape(series.device),
        "metric": glob.escape(series.metric),
        "tags": {name: glob.escape(value) for name, value in series.tags},
        "unit": series.display.unit,
    }
    return rule, f"{title}, in {series.display.unit}" if series.display.unit else title


def _addresses(request: Request, listening: Listening) -> dict[str, object]:
    """Return the server's address as the browser used it, but not loopback if others can reach it."""
    url = request.base_url
    if url.hostname in _LOOPBACK and listening.host not in _LOOPBACK:
        url = url.replace(hostname=outside_name())
    return {
        "url": str(url).rstrip("/"),
        "host": url.hostname,
        "port": url.port or (443 if url.is_secure else 80),
        "mqtt": "mqtts" if listening.tls else "mqtt",
        "mqtt_port": listening.mqtt_port,
    }
