"""Finds the tests that the job's pytest step saw fail."""

import json
from pathlib import Path

from bot.files import read_file
from bot.local.checkout import Checkout
from bot.tickets.limits import MAX_TESTS
from bot.tickets.ticket import Ticket
from fixers.errors import BadInput

_LAST_FAILED = ".pytest_cache/v/cache/lastfailed"


def failed_ticket(checkout: Checkout, junit: str | None) -> Ticket:
    """It names no test if pytest left no record, as when a `conftest.py` cannot be imported."""
    if junit:
        return checkout.ticket(None, junit)
    root = checkout.repository.path
    # pytest keeps its cache in its rootdir, which may be above or below where it ran.
    here = root / checkout.folder.current
    folders = [here, *(folder for folder in here.parents if folder.is_relative_to(root))]
    folders += sorted(here.glob("*/")) + sorted(here.glob("tests/*/"))
    tests = [test for folder in folders for test in _last_failed(folder)]
    return checkout.ticket(tests[:MAX_TESTS], None)


def _last_failed(folder: Path) -> list[str]:
    if not (path := folder / _LAST_FAILED).is_file():
        return []
    try:
        ids = list(json.loads(read_file(path)).keys())
    except (ValueError, AttributeError):
        raise BadInput(f"{path} is not pytest's list of failures: give `junit`.") from None
    return [f"{folder}/{id}" for id in ids if (folder / id.partition("::")[0]).is_file()]
