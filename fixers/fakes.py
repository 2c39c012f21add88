"""Tells a test's fake from a real object, by the name and the home of its class."""

import re

from fixers.problem import Value
from fixers.source import is_test_path

STOCK_FAKE = re.compile(r"\b(\w*Mock|SimpleNamespace)\b")


def is_fake(value: Value) -> bool:
    """Whether a value is a mock, a namespace, or of a class that the tests define."""
    is_tests_own = value.defined_in is not None and is_test_path(value.defined_in)
    return is_tests_own or bool(STOCK_FAKE.search(value.type))
