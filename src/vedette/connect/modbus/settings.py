"""Where a Modbus unit is, and what its registers mean."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from vedette.connect.settings import Interval, LineSettings, Name
from vedette.core.errors import InputError
from vedette.core.settings import Section

Table = Literal["holding", "input", "coil", "discrete"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]
"""The bytes of a 32-bit value as they are sent, with A the most significant."""

BIT_TABLES = ("coil", "discrete")
ADDRESSES = 1 << 16


class Register(Section, frozen=True):
    metric: Name
    address: Annotated[int, Meta(ge=0, lt=ADDRESSES)]
    """As it is sent, from 0."""
    table: Table = "holding"
    type: Literal["int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"] = "int16"
    order: Order | None = None
    bit: Annotated[int, Meta(ge=0)] | None = None
    """Read only this bit. The least significant is 0."""
    scale: float = 1.0
    unit: str = ""

    def __post_init__(self) -> None:
        if self.table in BIT_TABLES and (self.type != "int16" or self.bit is not None):
            raise InputError(f'"{self.metric}" is a single bit, so it takes no `type` or `bit`.')
        if self.bit is not None and ("float" in self.type or self.bit >= 16 * self.length):
            raise InputError(f'"{self.metric}" is of type {self.type}, which has no bit {self.bit}.')
        if self.end > ADDRESSES:
            raise InputError(f'"{self.metric}" runs past the last address.')
        if self.scale == 0 or not np.isfinite(self.scale):
            raise InputError(f'"{self.metric}" can\'t have a scale of {self.scale:g}.')

    @property
    def length(self) -> int:
        return np.dtype(self.type).itemsize // 2

    @property
    def end(self) -> int:
        return self.address + self.length


class UnitSettings(LineSettings, frozen=True, kw_only=True):
    host: Name | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | Name = 502
    """A number with a `host`. Otherwise a serial port."""
    rtu_over_tcp: bool = False
    """For a converter that passes the line's bytes on unchanged."""
    unit_id: Annotated[int, Meta(ge=0, le=255)] = 1
    timeout: Interval = Interval("1s")

    def __post_init__(self) -> None:
        if (self.host is None) == isinstance(self.port, int) or "://" in f"{self.host} {self.port}":
            raise InputError('Give a `host` like "192.168.1.20", or else a `port` like "/dev/ttyUSB0".')
        if self.is_rtu and self.unit_id == 0:
            raise InputError("On RTU, `unit_id` 0 is a broadcast, which no unit answers.")

    @property
    def is_rtu(self) -> bool:
        return self.host is None or self.rtu_over_tcp


class ModbusSettings(UnitSettings, frozen=True):
    device: Name
    register: Annotated[tuple[Register, ...], Meta(min_length=1)]
    order: Order = "ABCD"
    every: Interval = Interval("10s")
    on_demand: bool = False
    """Read it only for a closer look at an alert of its place."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len({register.metric for register in self.register}) < len(self.register):
            raise InputError("Two of the registers have the same `metric`.")
