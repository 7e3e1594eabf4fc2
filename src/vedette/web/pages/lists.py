"""How the kernel's lists of the settings are put into words."""

from vedette.web.extension import NAMED_DEVICE, PATTERN_HINT, Wording

_SCOPE = {"device": f"Device|{PATTERN_HINT}", "place": "Place|* stands for anything."}

FORMS = {
    "broker": Wording(
        "MQTT brokers",
        "an MQTT broker",
        "Read from a broker that you already have.",
        "host port username password",
        topic="connections",
    ),
    "home_assistant": Wording(
        "Home Assistant",
        "Home Assistant",
        "Read its sensors, with their recorded history.",
        "url token entities",
        {
            "url": "Address|Like http://homeassistant.local:8123",
            "token": "Access token|Make a long-lived one in your Home Assistant profile, under Security.",
        },
        topic="connections",
    ),
    "serial": Wording(
        "Serial ports",
        "a serial port",
        "An Arduino or another board on USB that prints its readings.",
        "device port baud",
        {**NAMED_DEVICE, "port": "Port|Like /dev/ttyACM0 or COM3."},
        topic="connections",
    ),
    "modbus": Wording(
        "Modbus",
        "a Modbus unit",
        "Controllers and meters, over TCP or RTU. Vedette only reads.",
        "device host port unit_id register",
        {**NAMED_DEVICE, "host": "Host|Leave it empty for a serial line.", "register": "Registers"},
        topic="connections",
    ),
    "poll": Wording(
        "Web addresses",
        "a web address",
        "Fetch JSON at a steady pace.",
        "device url every",
        NAMED_DEVICE,
        topic="connections",
    ),
    "computer": Wording(
        "This computer", "this computer", "Its processor, memory, disk and battery.", topic="connections"
    ),
    "rule": Wording(
        "Your own rules",
        "a rule",
        "For a limit that you already know. What is merely unusual needs no rule.",
        "name severity device metric above below unit for",
        {
            "device": f"Device|{PATTERN_HINT}",
            "metric": "Metric|Like temperature. * stands for anything.",
            "above": "Alert above",
            "below": "Alert below",
            "unit": "Unit|That of the limits. Without one, it is the unit that a series is stored in.",
            "inside": "Alert inside|The two ends, like 2, 8.",
            "for": "For at least",
            "rises": "Rises by more than",
            "falls": "Falls by more than",
            "max_age": "Alert if silent for",
            "deadband": "Dead band|How far back the value must come before it clears.",
            "and": "And all of these",
            "or": "Or any of these",
        },
        topic="rules",
    ),
    "rule_set": Wording(
        "Rule sets",
        "a rule set",
        "Ready-made limits for cold rooms, freezers, air, ponds and more.",
        "name device",
        {"name": "Set", "device": f"Device|{PATTERN_HINT}"},
        topic="rules",
    ),
    "notify": Wording(
        "Channels",
        "a channel",
        "Where alerts are sent: ntfy, Telegram, e-mail, SMS, a webhook and many more.",
        "url name severity",
        {
            **_SCOPE,
            "url": "Address|A webhook's address, or an Apprise URL like ntfys://ntfy.example.org/topic.",
            "name": "Name|Shown in place of the address, which stays secret.",
            "all_clear": "Send an all-clear",
        },
        topic="notifications",
    ),
    "heartbeat": Wording(
        "Heartbeats",
        "a heartbeat",
        "Vedette calls an address while it works, so that a service elsewhere can tell you when it stops.",
        topic="notifications",
    ),
    "maintenance": Wording(
        "Weekly maintenance",
        "weekly maintenance",
        "Hours of every week in which nothing is sent.",
        "",
        _SCOPE,
        topic="maintenance",
    ),
    "device": Wording(
        "Devices' settings",
        "a device's settings",
        "Names, places and groups.",
        "device name place group",
        {"device": f"Device|{PATTERN_HINT}"},
        topic="devices",
    ),
    "virtual": Wording(
        "Formulas",
        "a formula",
        "A series that is calculated from others.",
        "device metric formula unit",
        topic="devices",
    ),
    "fusion": Wording(
        "Fused probes",
        "fused probes",
        "Several probes as one, surer series.",
        "device metric unit tolerance",
        topic="devices",
    ),
    "series": Wording(
        "Series' settings",
        "a series' settings",
        "Names, units, calibration and sensitivity.",
        "device metric name unit show_in scale offset",
        {
            "unit": "Unit|What the values are in, the past ones too.",
            "device": f"Device|{PATTERN_HINT}",
            "sensitivity": "Sensitivity|From 0 (only the grossest) to 1.",
        },
        topic="devices",
    ),
}
