"""Removes a check that cannot fire."""
