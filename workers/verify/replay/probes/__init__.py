"""Runs in the repository's interpreter: Python 3.9, standard library only.

The modules are joined into one probe, so they import each other only for the type checker.
"""
