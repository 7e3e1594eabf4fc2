"""A board that prints its readings on a serial port."""

from vedette.connect.serial.link import Serial, SerialSettings

__all__ = ["Serial", "SerialSettings"]
