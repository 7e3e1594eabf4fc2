"""Watchers that classify what a device reports: trained models, and the ready-made fire watch."""
