"""Plays a greenhouse or a hand on Vedette's broker, so that the examples run without hardware.

    python stand_in.py greenhouse|hand TOKEN [PORT]

Both are simulated. Their numbers are plausible, and not fitted to a real greenhouse or arm.
"""

import json
import math
import random
import sys
import time

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion


class Motor:
    """It runs at one speed towards its target. Both are in percent."""

    def __init__(self, travel_s: float) -> None:
        self.travel_s, self.position, self.target = travel_s, 0.0, 0.0

    def advance(self, seconds: float) -> None:
        most, left = 100 * seconds / self.travel_s, self.target - self.position
        self.position = self.target if abs(left) <= most else self.position + math.copysign(most, left)


class Greenhouse:
    """The sun and passing clouds heat it, and the vent cools it. It starts at noon, too warm."""

    step_s = 20.0

    def __init__(self, seed: int = 0, outside: float = 17, sun: float = 1, heated_to: float = 0) -> None:
        self.outside, self.sun, self.heated_to = outside, sun, heated_to
        self.temperature, self.hour = 28.0, 12.0
        self._random, self._is_cloudy, self._day = random.Random(seed), False, 0.0

    def reading(self) -> float:
        return round(self._random.gauss(self.temperature, 0.2), 1)

    def advance(self, seconds: float, vent: float) -> None:
        hours, draw = seconds / 3600, self._random
        if draw.random() < hours * (3 if self._is_cloudy else 1):
            self._is_cloudy = not self._is_cloudy
        height = math.sin(math.pi * (self.hour - 6) / 12)
        heating = 60 * self.sun * max(height, 0) * (0.4 if self._is_cloudy else 1)
        outside = self.outside + self._day + 4 * math.sin(math.pi * (self.hour - 9) / 12)
        cooling = (2 + 6 * vent / 100) * (self.temperature - outside)
        self.temperature = max(self.temperature + hours * (heating - cooling), self.heated_to)
        days, self.hour = divmod(self.hour + hours, 24)
        if days:
            self._day = draw.gauss(0, 1.5)


class Forearm:
    """It rests and grasps by turns. Flexing lowers the reading by 30 counts, or less with a loose strap."""

    step_s = 0.05

    def __init__(self, seed: int = 0, strap: float = 1, noise: float = 1.2, fully: float = 0.5) -> None:
        """`fully` is the share of grasps with all one's strength."""
        self.strap, self.noise, self.fully = strap, noise, fully
        self.effort, self.grasps = 0.0, 0
        self._random, self._intent, self._left_s = random.Random(seed), 0.0, 2.0

    def reading(self) -> float:
        return round(self._random.gauss(973 - 30 * self.strap * self.effort, self.noise))

    def advance(self, seconds: float, grip: float) -> None:
        draw = self._random
        self._left_s -= seconds
        if self._left_s <= 0:
            self._left_s = draw.uniform(1.5, 3)
            self.grasps += not self._intent
            self._intent = 0 if self._intent else 1 if draw.random() < self.fully else draw.uniform(0.2, 0.8)
        self.effort += (self._intent - self.effort) * (1 - math.exp(-seconds / 0.2))


def play_greenhouse(client: paho.Client) -> None:
    house, motor = Greenhouse(), Motor(travel_s=30)

    def report() -> None:
        client.publish("stat/roof-vent/RESULT", json.dumps({"Shutter1": {"Position": round(motor.position)}}))

    def obey(_: object, __: object, message: paho.MQTTMessage) -> None:
        motor.target = float(message.payload or motor.target)
        report()

    client.on_message = obey
    client.subscribe("cmnd/roof-vent/ShutterPosition1")
    while True:
        client.publish("greenhouse/temperature", house.reading())
        print(f"{house.temperature:.1f} °C, vent at {motor.position:.0f}%", flush=True)
        for _ in range(round(house.step_s)):
            time.sleep(1)
            motor.advance(1)
            house.advance(1, motor.position)


def play_hand(client: paho.Client) -> None:
    arm, motor = Forearm(), Motor(travel_s=0.4)

    def report() -> None:
        client.publish("hand/grip", round(10 + 1.6 * motor.position))

    def obey(_: object, __: object, message: paho.MQTTMessage) -> None:
        if message.topic.endswith("/set"):
            motor.target = (float(message.payload) - 10) / 1.6
        report()

    client.on_message = obey
    client.subscribe([("hand/grip/set", 0), ("hand/grip/get", 0)])
    while True:
        client.publish("hand/muscle", arm.reading())
        time.sleep(arm.step_s)
        before = motor.position
        arm.advance(arm.step_s, before)
        motor.advance(arm.step_s)
        if motor.position == motor.target != before:
            report()
            print(f"effort {arm.effort:4.0%}, grip {motor.position:3.0f}%", flush=True)


def main(name: str, token: str, port: str = "1883") -> None:
    client = paho.Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(token)
    client.connect("127.0.0.1", int(port))
    client.loop_start()
    {"greenhouse": play_greenhouse, "hand": play_hand}[name](client)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in ("greenhouse", "hand"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
