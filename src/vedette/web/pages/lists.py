"""How each list of the settings is put into words. One that is not named here still gets a form."""

from dataclasses import dataclass, field, replace

from vedette.web.pages.forms import Control, controls_of, label_of

FIRST_BY_DEFAULT = 5

_PATTERN = "The name that it reports under. * stands for anything."
_SCOPE = {"device": f"Device|{_PATTERN}", "place": "Place|* stands for anything."}
_NAMED = {"device": "Device name|Its readings are stored under this name."}


@dataclass(frozen=True)
class Wording:
    title: str
    one: str
    """A single entry, with its article."""
    about: str = ""
    first: str = ""
    """The fields that show at once, in order. The others are folded away."""
    labels: dict[str, str] = field(default_factory=dict)
    """By field: a label, and after a bar a hint, in place of those from its class."""
    page: str = ""
    """Where its form leads, if the list has a better page than the settings'."""

    def form(self, shape: type) -> tuple[list[Control], list[Control]]:
        """The controls that show at once, and the rest."""
        controls = {control.name: self._worded(control) for control in controls_of(shape)}
        names = self.first.split() or list(controls)[:FIRST_BY_DEFAULT]
        names += [name for name, control in controls.items() if control.required and name not in names]
        return [controls.pop(name) for name in names], list(controls.values())

    def _worded(self, control: Control) -> Control:
        label, bar, hint = self.labels.get(control.name, control.label).partition("|")
        return replace(control, label=label, hint=hint if bar else control.hint)


_WORDINGS = {
    "broker": Wording(
        "MQTT brokers",
        "an MQTT broker",
        "Read from a broker that you already have.",
        "host port username password",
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
    ),
    "serial": Wording(
        "Serial ports",
        "a serial port",
        "An Arduino or another board on USB that prints its readings.",
        "device port baud",
        {**_NAMED, "port": "Port|Like /dev/ttyACM0 or COM3."},
    ),
    "modbus": Wording(
        "Modbus",
        "a Modbus unit",
        "Controllers and meters, over TCP or RTU. Vedette only reads.",
        "device host port unit_id register",
        {**_NAMED, "host": "Host|Leave it empty for a serial line.", "register": "Registers"},
    ),
    "poll": Wording(
        "Web addresses", "a web address", "Fetch JSON at a steady pace.", "device url every", _NAMED
    ),
    "netflow": Wording(
        "NetFlow",
        "a NetFlow listener",
        "Take flow records from a router, to see when a host talks to new peers.",
        "device host port exporters",
        _NAMED,
    ),
    "camera": Wording(
        "Cameras",
        "a camera",
        "RTSP, MJPEG, a snapshot address or USB.",
        "name url usb every",
        {
            "url": "Address|Like rtsp://user:password@192.168.1.20/stream or http://192.168.1.21/capture.",
            "usb": "Or a USB camera|Its number, from 0.",
        },
        page="/cameras",
    ),
    "scene": Wording(
        "Scenes",
        "a scene",
        "Something in a camera's view to keep an eye on: a door, a valve, a shelf.",
        "camera name states view",
        page="/cameras",
    ),
    "centre": Wording(
        "Centre",
        "a centre",
        "Forward readings, alerts and photos to another Vedette, which shows all your sites.",
        "url token summarise",
        {"url": "Address|Like https://centre.example:8080", "summarise": "Only summaries, every"},
        page="/sites",
    ),
    "computer": Wording("This computer", "this computer", "Its processor, memory, disk and battery."),
    "rule": Wording(
        "Your own rules",
        "a rule",
        "For a limit that you already know. What is merely unusual needs no rule.",
        "name severity device metric above below unit for",
        {
            "device": f"Device|{_PATTERN}",
            "metric": "Metric|Like temperature. * stands for anything.",
            "above": "Alert above",
            "below": "Alert below",
            "inside": "Alert inside|The two ends, like 2, 8.",
            "for": "For at least",
            "rises": "Rises by more than",
            "falls": "Falls by more than",
            "max_age": "Alert if silent for",
            "deadband": "Dead band|How far back the value must come before it clears.",
            "and": "And all of these",
            "or": "Or any of these",
        },
    ),
    "rule_set": Wording(
        "Rule sets",
        "a rule set",
        "Ready-made limits for cold rooms, freezers, air, ponds and more.",
        "name device",
        {"name": "Set", "device": f"Device|{_PATTERN}"},
    ),
    "notify": Wording(
        "Channels",
        "a channel",
        "Where alerts are sent: ntfy, Telegram, e-mail, SMS, a webhook and many more.",
        "url name severity",
        {
            **_SCOPE,
            "url": "Address|An Apprise URL, like ntfys://ntfy.example.org/topic or tgram://BOT_TOKEN/CHAT_ID.",
            "name": "Name|Shown in place of the address, which stays secret.",
            "all_clear": "Send an all-clear",
        },
    ),
    "heartbeat": Wording(
        "Heartbeats",
        "a heartbeat",
        "Vedette calls an address while it works, so that a service elsewhere can tell you when it stops.",
    ),
    "maintenance": Wording(
        "Weekly maintenance",
        "weekly maintenance",
        "Hours of every week in which nothing is sent.",
        "",
        _SCOPE,
    ),
    "device": Wording(
        "Devices",
        "a device's settings",
        "Names, places and groups.",
        "device name place group",
        {"device": f"Device|{_PATTERN}"},
    ),
    "virtual": Wording(
        "Formulas", "a formula", "A series that is calculated from others.", "device metric formula unit"
    ),
    "fusion": Wording(
        "Fused probes", "fused probes", "Several probes as one, surer series.", "device metric unit tolerance"
    ),
    "actuator": Wording(
        "Actuators",
        "an actuator",
        "A relay, a plug or a valve. Choose a preset, or give its commands under the further settings.",
        "name preset device safe max_run armed",
        {
            "safe": "Safe state",
            "max_run": "Longest run",
            "on": "Command for on",
            "off": "Command for off",
            "state": "Read-back",
            "min_on": "Shortest time on",
            "min_off": "Shortest time off",
        },
    ),
    "response": Wording(
        "Responses",
        "a response",
        "What to switch while an alert holds.",
        "rule switch to device",
        {"rule": "Rule|Its name. Or give a model, an alert's name or a kind under the further settings."},
    ),
    "hysteresis": Wording(
        "On-off controllers",
        "an on-off controller",
        "Switch on when a value passes a limit, and off when it is well back.",
        "name switch levels",
    ),
    "decision_table": Wording(
        "Decision tables",
        "a decision table",
        "Switch several actuators by which levels hold.",
        "name levels rows",
    ),
    "suppression": Wording(
        "Fire suppression",
        "a place's suppression",
        "The devices nearest to a fire start. This does not replace a certified fire alarm.",
        "place devices count",
    ),
    "drill": Wording(
        "Drills",
        "a drill",
        "Scenarios of your own to rehearse, besides the ready-made ones.",
        "name summary rule steps",
    ),
    "look": Wording(
        "Closer looks",
        "a source of closer looks",
        "Cameras, and robots where they patrol, look at their place's alerts with nothing set.",
        "device use places cost every",
        {
            "device": "Camera, robot or polled device|* stands for anything.",
            "every": "Faster pace|For a device that Vedette polls: five readings at this pace, like 2s.",
        },
    ),
    "fire": Wording("Fire watch", "a fire watch", "Outdoor nodes that confirm each other's signs of fire."),
    "forecast": Wording(
        "Early warnings",
        "an early warning",
        "For stocks, solar panels and batteries in volts. Those for rules' limits need nothing set.",
        "device metric empty delivery warn",
        {
            "device": f"Device|{_PATTERN}",
            "metric": "Metric|Like feed. * stands for anything.",
            "empty": "Empty at",
            "delivery": "Delivery time",
            "warn": "Warn early|Choose no to have none for these series.",
        },
    ),
    "series": Wording(
        "Series",
        "a series' settings",
        "Names, units, calibration and sensitivity.",
        "device metric name unit scale offset",
        {"device": f"Device|{_PATTERN}", "sensitivity": "Sensitivity|From 0 (only the grossest) to 1."},
    ),
}


def wording_of(section: str) -> Wording:
    return _WORDINGS.get(section) or Wording(label_of(section), f"an entry to “{label_of(section)}”")


def topic_of(section: str, shape: type) -> str:
    """The settings page that shows the list."""
    topics = {
        "rules": ("rule", "rule_set"),
        "notifications": ("notify", "heartbeat", "drill"),
        "maintenance": ("maintenance",),
        "actuators": ("actuator", "response", "hysteresis", "decision_table", "suppression"),
        "devices": ("device", "series", "virtual", "fusion"),
    }
    otherwise = "connections" if shape.__module__.startswith("vedette.connect.") else "more"
    return next((topic for topic, sections in topics.items() if section in sections), otherwise)
