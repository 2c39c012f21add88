"""Proves with z3 that a check can never fire."""

from fixers.analysis.checks import guard_clauses
from fixers.source import Source


def why_never_fires(source: Source, path: str, line: int) -> str | None:
    """A sentence, if the check that spans `line` is proved dead with no doubtful assumption."""
    spanning = [check for check in guard_clauses(source[path]) if line in check.lines]
    if not spanning:
        return None
    # z3 takes a while to load, and few callers get this far.
    from fixers.analysis.dead_checks.prove import Proof, Prover

    check = spanning[-1]
    proof = Prover(source).prove(check)
    if not isinstance(proof, Proof) or proof.doubts:
        return None
    return f"`{check.header}` at {check.place} cannot fire, given {proof.given(check)}."
