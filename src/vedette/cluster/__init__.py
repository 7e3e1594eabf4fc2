"""Vedette on several machines. A partition is an ordinary site, on PostgreSQL and a JetStream stream."""
