"""Limits that a person sets, beside what is learned."""
