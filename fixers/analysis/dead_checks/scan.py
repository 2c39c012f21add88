"""Lists the checks that z3 proves dead, with no run of the tests."""

import ast
from collections.abc import Iterable, Iterator

from fixers.analysis.checks import Guard, guard_clauses
from fixers.analysis.dead_checks.prove import Proof, Prover
from fixers.analysis.nodes import nodes_in
from fixers.frozen import Frozen
from fixers.source import Source
from fixers.syntax.names import dotted, own_nodes


class DeadPlace(Frozen):
    path: str
    line: int
    function: str
    check: str
    why: str


def scan(source: Source, paths: Iterable[str]) -> Iterator[DeadPlace]:
    """The asserts and raises in `paths`; the rest of `source` tells what their calls do."""
    prover = Prover(source)
    for check in (check for path in paths for check in guard_clauses(source[path])):
        # A last `else: raise` is meant to be dead, until someone adds a case.
        if check.raises and not check.is_else and _has_earlier_test(check):
            proof = prover.prove(check)
            if isinstance(proof, Proof) and not proof.doubts:
                yield DeadPlace(
                    path=check.file.path,
                    line=check.lines[0],
                    function=check.function.name,
                    check=check.header,
                    why=proof.given(check),
                )


def _has_earlier_test(check: Guard) -> bool:
    """Whether earlier code tests or sets anything that the check reads: a cheap first filter."""

    def read(node: ast.AST) -> set[str | None]:
        called = {c.func for c in nodes_in(node, ast.Call) if isinstance(c.func, ast.Name)}
        return {dotted(part) for part in ast.walk(node) if part not in called} - {None, "self"}

    wanted = read(check.test)
    for node in own_nodes(check.function):
        if node is check.node:
            break
        parts = [
            getattr(node, "test", None),
            getattr(node, "target", None),
            *getattr(node, "targets", ()),
        ]
        if any(part and read(part) & wanted for part in parts):
            return True
    return False
