"""How likely each kind of trouble is in the next hours."""
