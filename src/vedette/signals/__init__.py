"""Features and models for vibration, beds and network flows."""
