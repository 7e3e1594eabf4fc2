"""An actuator that is a Modbus coil or register. It shares its line with whatever is polled there."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from vedette.connect.modbus.bus import shared_bus
from vedette.connect.modbus.registers import RegisterBlock
from vedette.connect.modbus.settings import Register
from vedette.core.errors import VedetteError
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.state import Command
from vedette.features.actuators.wires.settings import ActuatorSettings, Output
from vedette.features.actuators.wires.wire import LOOK_AGAIN_S, FindStanding, UnsentError, Wire

if TYPE_CHECKING:
    from pymodbus.client import ModbusBaseClient


class ModbusWire(Wire):
    def __init__(self, settings: ActuatorSettings, heard: Callable[[int], None], output: Output) -> None:
        super().__init__(settings, heard)
        self._output = output
        read = output.feedback or output
        self._block = RegisterBlock((Register(metric=settings.name, address=read.address, table=read.table),))
        self._stack = ExitStack()
        self._bus = self._stack.enter_context(shared_bus(output))

    async def send(self, command: Command, within_s: float) -> None:
        output, left = self._output, False
        value = round(self.settings.numbers.number(command.position))

        def write(client: "ModbusBaseClient") -> Awaitable[Any]:
            nonlocal left
            left = True
            if output.table == "coil":
                return client.write_coil(output.address, bool(value), device_id=output.unit_id)
            return client.write_register(output.address, value, device_id=output.unit_id)

        try:
            await self._bus.ask(output, write)
            while not self.settings.is_at(await self._read(), command.position):
                await asyncio.sleep(LOOK_AGAIN_S)
        except (VedetteError, OSError) as error:
            raise (VedetteError if left else UnsentError)(self._cause(error)) from error

    async def look(self, standing: FindStanding) -> None:
        try:
            await self._read()
        except (VedetteError, OSError) as error:
            raise VedetteError(self._cause(error)) from error

    def close(self) -> None:
        self._stack.close()

    def _cause(self, error: Exception) -> str:
        return f"Modbus unit {self._output.unit_id}: {str(error).rstrip('.')}."

    async def _read(self) -> int:
        [value] = await self._bus.read(self._output, self._block)
        settings, position = self.settings, None
        if settings.is_relay:
            position = OFF if value == self._output.off else ON
        elif (position := settings.numbers.position(value, settings.tolerance)) is None:
            raise VedetteError(f"It reports {value:g}, which is off its scale.")
        self.heard(position)
        return position
