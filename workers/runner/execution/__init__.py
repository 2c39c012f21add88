"""Starts the processes of a run, from a fork server or afresh, and waits for them."""
