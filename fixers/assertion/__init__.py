"""Widens a check that rejects a legitimate state."""
