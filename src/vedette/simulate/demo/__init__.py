"""`vedette demo`: a simulated site on which the real parts find an open freezer door."""
