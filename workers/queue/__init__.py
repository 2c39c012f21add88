"""Stores jobs in a database, and runs them on workers that Celery wakes."""
