"""Sweeps and new waivers as jobs of the service."""
