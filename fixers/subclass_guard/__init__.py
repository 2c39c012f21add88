"""Renames methods that a base class forbids, or no longer calls."""
