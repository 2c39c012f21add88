"""Explains a failure that no commit brought in by an upgrade of Python or a library."""
