"""Runs a repository's tests on a scratch copy, in a sandbox."""
