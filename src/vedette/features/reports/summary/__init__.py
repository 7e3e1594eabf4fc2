"""The weekly summary. `week` gathers it from `alerts`, `readings` and `upkeep`, and `text` words it."""
