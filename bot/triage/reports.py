"""Reads every failure of a JUnit file or a pytest log."""

import re

from bot.tickets import facts
from bot.tickets.junit import read_junit
from bot.tickets.log_failures import read_failures
from bot.tickets.logs import clean, excerpt
from bot.tickets.prose import ticket_from_text
from bot.tickets.quoted_code import without_tracebacks
from bot.tickets.read import is_xml, text_of
from bot.tickets.run import CiRun, FailedCase
from fixers.errors import BadInput

_PASSES = re.compile(r"\d passed\b|\nOK\b")


def read_run(data: bytes, name: str) -> CiRun:
    text = text_of(data, name)
    return read_junit(text, name) if is_xml(text) else _read_log(clean(text), name)


def _read_log(log: str, name: str) -> CiRun:
    about = without_tracebacks(excerpt(log))
    properties = f"gpu: {facts.gpu_in(about) or ''}\ncommit: {facts.commit_in(about) or ''}"
    failures, warnings = read_failures(log)
    if not (failures or _PASSES.search(log)):
        # pytest reports no test when a `conftest.py` fails to load.
        ticket = ticket_from_text(excerpt(log))
        if ticket.tests and ticket.error:
            failures = [FailedCase(ticket.tests[0], ticket.error, ticket.text)]
        elif not warnings:
            raise BadInput(
                f"{name} holds no test results: give JUnit XML, or the output of pytest."
            )
    return CiRun(failures, properties, tuple(f"{name}: {warning}" for warning in warnings))
