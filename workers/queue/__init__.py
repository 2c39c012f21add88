"""Celery, the job store and the handlers."""
