"""Undoes the part of a commit that broke a test."""
