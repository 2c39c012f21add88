"""Finds the override that a base class refuses, and the rename that it would accept."""
