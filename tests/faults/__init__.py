"""Drills: tickets go through the real service while faults strike it."""
