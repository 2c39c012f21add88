"""Runs waived tests with their waivers off, to learn which can be removed."""
