"""Sensors that are worked out from others: formulas, and probes fused into one."""
