"""Reads and edits waiver files."""
