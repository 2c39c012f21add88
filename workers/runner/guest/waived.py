"""A pytest plugin that applies waivers. `REPAIR_BOT_WAIVED` holds them as JSON, by id."""

from __future__ import annotations

import json
import os

import pytest

from . import watch
from .selection import enclosing


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    waived, recorder = json.loads(os.environ["REPAIR_BOT_WAIVED"]), watch.start().recorder
    for item in items:
        test = f"{recorder.as_named(str(item.path))}{''.join(item.nodeid.partition('::')[1:])}"
        for id in filter(waived.__contains__, enclosing(test)):
            action, reason, is_exact = waived[id]
            if id == test or not is_exact:
                mark = pytest.mark.skip if action == "SKIP" else pytest.mark.xfail
                item.add_marker(mark(reason=reason))
