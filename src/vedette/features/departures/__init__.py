"""Follows what sends readings as it is renamed, removed and brought back."""
