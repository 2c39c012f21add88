"""Writes what people read: pull requests, commit messages and diagnoses."""
