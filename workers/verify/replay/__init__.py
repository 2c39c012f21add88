"""Calls the changed functions again with varied arguments, on each tree, and compares."""
