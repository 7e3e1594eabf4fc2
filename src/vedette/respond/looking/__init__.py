"""Which closer look to take at an alert, and what to make of it. Pure logic."""
