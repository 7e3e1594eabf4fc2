"""What InfluxDB and Home Assistant export, named as the same sensors are when they report live.

lines, influx_csv, home_assistant -> points -> files
"""

from vedette.formats.histories.files import preview_history, read_for_scan, read_history

__all__ = ["preview_history", "read_for_scan", "read_history"]
