"""Says why a check is dead, and which checks stay."""

import ast

from fixers.analysis.checks import Guard, guard_clauses
from fixers.analysis.dead_checks.prove import Proof
from fixers.analysis.dead_checks.variables import variables_of
from fixers.analysis.nodes import nodes_in
from fixers.dead_check.observe import Observed
from fixers.parsing import unparse
from fixers.wording import count

ASSUMPTIONS = (
    "The proof covers NaN and `python -O`. It assumes that operators and attributes behave as "
    "those of built-in types, that what is compared with a number is a number, that no argument "
    "is an iterator which reading uses up, and that no other thread changes the values."
)


def subject(check: Guard) -> str:
    """The variable that the check is mainly about."""
    local = variables_of(check.file, check.function).local
    nodes = [n for n in nodes_in(check.test, ast.Name) if n.id in local]
    if not nodes:
        return "this"
    first: ast.AST = min(nodes, key=lambda node: (node.lineno, node.col_offset))
    return f"`{unparse(check.file.parents[first] if unparse(first) == 'self' else first)}`"


def comment(check: Guard, proof: Proof, observed: Observed | None) -> str:
    if observed:
        first, second = observed.relation.arguments
        measure = unparse(observed.relation.second)
        what = next((w for w in ("dtype", "device") if measure.endswith(w)), "size")
        return f"Callers pass `{second}` with the {what} of `{first}`, so it needs no check."
    if check.is_else:
        return f"The code above leaves {subject(check)} no other possibility."
    statements = [check.file.statement_at(line) for line in proof.grounds]
    tested = any(isinstance(statement, ast.If | ast.Assert) for statement in statements)
    assigned = any(isinstance(statement, ast.Assign | ast.AnnAssign) for statement in statements)
    if tested and assigned:
        return f"The code above already checks what {subject(check)} is made from."
    by = "assignment" if assigned else "check" if tested else "code"
    return f"The {by} above already vouches for {subject(check)}."


def neighbours(check: Guard) -> list[str]:
    """A note for each check of the function that stays."""
    others = [other for other in guard_clauses(check.file, check.function) if other != check]
    return [
        f"Stays: `{other.header}` on line {other.lines[0]}"
        + (f', which guards against "{other.message}".' if other.raises and other.message else ".")
        for other in others
    ] or [f"`{check.function.name}` has no other check."]


def leftover(check: Guard) -> list[str]:
    above = check.lines[0] - 1
    if check.file.lines[above - 1].lstrip().startswith("#"):
        return [f"The comment on line {above} stays: see whether it still applies."]
    return []


def evidence(observed: Observed) -> str:
    callers = ", ".join(caller.place for caller in observed.reached)
    tests = count(observed.tests, "test")
    return (
        f"`{observed.relation}` held in every call that the tests made "
        f"({observed.calls} recorded, in {tests}), from {callers}."
    )
