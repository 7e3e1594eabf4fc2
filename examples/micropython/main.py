"""A freezer's thermometer for MicroPython: a DS18B20, and a buzzer that needs no network."""

import json
import time

import ds18x20
import machine
import network
import onewire
import requests

WIFI, WIFI_PASSWORD = "my-network", "my-password"
SERVER = "http://192.168.1.10:8470"
TOKEN = "from: vedette token create"
DEVICE = "freezer"
PROBE_PIN, BUZZER_PIN = 4, 5

EVERY_MS = 30_000
ALARM_ABOVE, CALM_BELOW = -12, -14
FAILURES_TO_ALARM = 3
KEPT = 1440  # Twelve hours. After that, the oldest readings go.
BATCH = 50

MONTHS = ("Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb")


def unix_seconds(date):
    """From "Tue, 10 Mar 2026 12:01:00 GMT". Not by mktime, whose epoch differs between boards."""
    _, day, month, year, clock, _ = date.split()
    month = MONTHS.index(month)
    year = int(year) - month // 10
    days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + int(day) - 719_469
    hours, minutes, seconds = map(int, clock.split(":"))
    return days * 86_400 + hours * 3600 + minutes * 60 + seconds


class Outbox:
    """Keeps readings by uptime, and dates them by the server's clock, so the board needs none."""

    def __init__(self):
        self._waiting = []
        self._sending = []  # Already dated: if these are sent twice, they replace themselves.
        self._uptime_ms, self._ticks = 0, time.ticks_ms()

    def add(self, value):
        self._waiting.append((self._uptime_s(), value))
        if len(self._waiting) > KEPT:
            self._waiting.pop(0)

    def send_batch(self):
        if not self._sending and self._waiting:
            reply = requests.get(SERVER + "/ping", timeout=5)
            reply.close()
            date = {name.lower(): text for name, text in reply.headers.items()}["date"]
            booted_s = unix_seconds(date) - self._uptime_s()
            self._sending = [
                {
                    "device": DEVICE,
                    "metric": "temperature",
                    "unit": "°C",
                    "time": booted_s + at_s,
                    "value": value,
                }
                for at_s, value in self._waiting[:BATCH]
            ]
            del self._waiting[:BATCH]
        if self._sending:
            headers = {"Authorization": "Bearer " + TOKEN}
            body = json.dumps(self._sending).encode()
            reply = requests.post(SERVER + "/api/readings", data=body, headers=headers, timeout=5)
            reply.close()
            # With 400, all that could be stored was stored. Anything else is worth another try.
            if reply.status_code not in (204, 400):
                raise OSError("the server answers " + str(reply.status_code))
            self._sending = []

    def _uptime_s(self):
        ticks = time.ticks_ms()  # These wrap around, so they are added up.
        self._uptime_ms += time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._uptime_ms // 1000


def measure(probe):
    """None if the probe fails."""
    try:
        rom = probe.scan()[0]
        probe.convert_temp()
        time.sleep_ms(750)
        value = probe.read_temp(rom)
    except Exception:  # noqa: BLE001  The driver raises a bare Exception for a bad checksum.
        return None
    return None if value == 85 else value  # What a DS18B20 holds after losing power.


def main():
    probe = ds18x20.DS18X20(onewire.OneWire(machine.Pin(PROBE_PIN)))
    buzzer = machine.Pin(BUZZER_PIN, machine.Pin.OUT)
    wifi = network.WLAN(network.STA_IF)
    wifi.active(True)
    outbox, failures, too_warm = Outbox(), 0, False
    while True:
        started = time.ticks_ms()
        value = measure(probe)
        failures = failures + 1 if value is None else 0
        if value is not None:
            too_warm = value > (CALM_BELOW if too_warm else ALARM_ABOVE)
            outbox.add(value)
        buzzer.value(too_warm or failures >= FAILURES_TO_ALARM)
        try:
            if wifi.isconnected():
                outbox.send_batch()
            else:
                wifi.connect(WIFI, WIFI_PASSWORD)
        except Exception as error:  # noqa: BLE001  Nothing about the network may stop the buzzer.
            print("Not sent:", error)
        time.sleep_ms(max(0, EVERY_MS - time.ticks_diff(time.ticks_ms(), started)))


if __name__ == "__main__":
    main()
