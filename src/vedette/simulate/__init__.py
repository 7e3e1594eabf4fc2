"""Simulated sensors and sites, for the demo and for measuring detection."""
