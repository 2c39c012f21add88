"""Lets `python -m bot` stand for `repair-bot`."""

from bot.cli import main

main()
