"""Jinja2 templates for pull requests, commits, replies and pages."""
