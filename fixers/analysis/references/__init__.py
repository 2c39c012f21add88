"""Tells what a use of a name stands for, and when it cannot work."""
