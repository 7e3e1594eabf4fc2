"""A robot without hardware. It speaks the real serial protocol, and draws its photos."""
