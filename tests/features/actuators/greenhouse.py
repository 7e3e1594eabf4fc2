"""A vent that follows the air."""

HOUSE = """
actuator = [{ name = "vent", kind = "motor", travel = "1m", safe = 30, armed = true, move = { url = "http://127.0.0.1/{position}" } }]

[[proportional]]
name = "Heat"
move = "vent"
device = "house"
metric = "air"
zero_at = 20
full_at = 30
unit = "°C"
smoothing = "0s"
step = 100
every = "0s"
"""  # noqa: E501
