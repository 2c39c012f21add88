"""Lists the checks that are dead by proof alone."""

import ast
from collections.abc import Iterable, Iterator

from fixers.analysis.checks import Guard, guard_clauses
from fixers.analysis.dead_checks.prove import Proof, Prover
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
        if check.raises and not _is_backstop(check) and _has_earlier_test(check):
            proof = prover.prove(check)
            if isinstance(proof, Proof) and not proof.doubts:
                yield DeadPlace(
                    path=check.file.path,
                    line=check.lines[0],
                    function=check.function.name,
                    check=check.header,
                    why=proof.given(check),
                )


def _is_backstop(check: Guard) -> bool:
    """A last `else: raise` is meant to be dead, until someone adds a case."""
    return bool(check.branch) and not check.fires_when


def _has_earlier_test(check: Guard) -> bool:
    """Whether earlier code tests or sets anything that the check reads: a cheap first sieve."""

    def read(node: ast.AST) -> set[str | None]:
        called = {
            part.func
            for part in ast.walk(node)
            if isinstance(part, ast.Call) and isinstance(part.func, ast.Name)
        }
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
