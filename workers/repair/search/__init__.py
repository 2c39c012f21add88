"""Asks the fixers for candidate patches, and picks the one to offer."""
