"""Watches what a function returns, to compare it between two trees."""

from fixers.lab import Probe
from fixers.syntax.names import Function
from fixers.syntax.values import probe_code


def return_probe(path: str, function: Function, limit: int) -> Probe:
    """Each observation is a text that describes one result."""
    code, line = probe_code("fixers.analysis", "returns"), function.body[-1].lineno
    return Probe(path=path, line=line, code=code, when="return", limit=limit)
