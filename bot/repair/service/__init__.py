"""Repairs in the service: takes tickets in, groups them, publishes and rechecks the patch."""
