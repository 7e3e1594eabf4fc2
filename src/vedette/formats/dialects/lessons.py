"""What a collector learns that decides how later messages are named. Those of one site tell each other."""

from msgspec import Struct


class Description(Struct, frozen=True, array_like=True, tag=True):
    device: str
    metric: str
    unit: str
    title: str
    device_title: str
    device_class: str


class Sensor(Struct, frozen=True, array_like=True, tag=True):
    """It has series of its own, so it is neither a part of its hub nor a passer-by."""

    device: str
    prefix: str = ""


Lesson = Description | Sensor
