"""Judges anyone's patch: reads it, asks the gate here or on a server, and shows the answer."""
