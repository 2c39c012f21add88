"""Comparisons that ask whether something went well, and not for a value."""

import ast
import re

from fixers.expectation.sites import Site
from fixers.expectation.values import Operand
from fixers.syntax.declining import Decline
from fixers.syntax.names import last_name
from fixers.wording import quoted

_PREDICATES = {"all", "any", "allclose", "isclose", "equal", "array_equal", "isinstance", "len"}
_PREDICATES |= {"issubclass", "hasattr", "startswith", "endswith", "match", "search", "fullmatch"}
_EXIT_STATUS = re.compile(r"return_?code|exit_?(code|status)|rc|ret")
_SERVER_ERRORS = range(500, 600)


def is_condition(node: ast.expr) -> bool:
    is_operator = isinstance(node, ast.Compare | ast.UnaryOp | ast.BoolOp)
    return is_operator or last_name(node) in _PREDICATES


def refuse_failed_check(site: Site, actual: ast.expr, old: Operand, new: Operand) -> None:
    """Decline where the new value would make the test expect that something is broken."""
    subject, name = f"The assertion at `{site.place}`", last_name(actual) or ""
    if old.type == "bool" and is_condition(actual):
        raise Decline(f"{subject} checks a condition, and holds no value to update.")
    if site.name in ("is", "assertIs") and not new.is_singleton:
        raise Decline(f"{subject} uses `is`, which cannot compare with {quoted(new.code, 80)}.")
    if (
        (_EXIT_STATUS.fullmatch(name) and old.scalar == 0)
        or (name in ("status", "status_code") and new.scalar in _SERVER_ERRORS)
        or ("Traceback (most recent" in new.code and "Traceback" not in old.code)
    ):
        raise Decline(f"{subject} sees the product crash or fail, which is no value to expect.")
