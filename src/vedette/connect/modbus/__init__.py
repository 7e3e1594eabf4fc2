"""Meters and controllers on Modbus TCP and RTU. Vedette only reads from them."""

from vedette.connect.modbus.link import Modbus
from vedette.connect.modbus.settings import ModbusSettings

__all__ = ["Modbus", "ModbusSettings"]
