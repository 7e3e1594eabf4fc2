"""Faults of rolling bearings, from their vibration.

without labels:  spectra, geometry -> indicators -> specialist
with labels:     spectra -> recordings -> signatures, networks -> model -> training -> trainer, specialist
"""
