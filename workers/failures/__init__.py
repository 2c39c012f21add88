"""Reads failures: whether two are the same, and whether the machine or the code is at fault."""
