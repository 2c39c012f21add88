"""Chooses tests and runs them on one base commit, for the repair, the gate and the history."""
