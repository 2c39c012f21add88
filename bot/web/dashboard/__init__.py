"""The web pages that show jobs, runners and results."""
