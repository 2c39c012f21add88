"""Talks to people: the command line, tickets, the forge and the web app."""
