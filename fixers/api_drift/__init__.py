"""Calls and syntax that Python or a library changed."""
