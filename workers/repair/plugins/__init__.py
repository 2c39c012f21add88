"""Runs a fixer from another package in a child process, so that it can only fail itself."""
