"""Routes and robot control."""
