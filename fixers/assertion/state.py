"""Observes the state that a check rejected."""

import ast

from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.assertion.accepted import members, sibling_predicates
from fixers.assertion.clauses import Clause, ClauseGroup, Part, clauses_of, edges, is_met, walk
from fixers.frozen import Frozen
from fixers.lab import Lab, Probe
from fixers.parsing import unparse
from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.names import dotted
from fixers.syntax.values import probe_code


class SubjectValue(Frozen):
    """A value that a clause tests. For a class, the type fields describe the class itself."""

    family: str
    """`enum`, `text`, `integer`, `sequence` and so on, or `other`."""
    module: str
    type: str
    lineage: tuple[str, ...]
    text: str
    is_literal: bool
    member: str | None
    """Its name in its enum."""
    names: tuple[str, ...]
    """Its names in the classes or modules of the accepted members, such as `torch.bfloat16`."""
    peers: tuple[str, ...]
    """All the states that it could be in, where those can be listed."""
    holds_for: dict[str, frozenset[str]]
    """The peers for which each condition is true."""


class CheckState(Frozen):
    truths: dict[str, bool | None]
    """By condition; None for one that raised."""
    subjects: dict[str, SubjectValue]

    def meets(self, part: Part) -> bool:
        return is_met(part, lambda clause: self.truths[clause.code])

    def rejected_peers(self, part: Part, subject: SubjectValue) -> frozenset[str]:
        """The subject's states that the check rejects, all else being as it is."""

        def passes(peer: str) -> bool:
            return is_met(part, lambda clause: peer in subject.holds_for[clause.code])

        return frozenset(peer for peer in subject.peers if not passes(peer))


def at_edge(left: ast.expr, right: ast.expr) -> str:
    return unparse(ast.Compare(left, [ast.Eq()], [right]))


def single(left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
    return unparse(ast.Compare(left, [op], [right]))


def observe(
    check: FailedCheck, part: Part, failure: Failure, source: Source, lab: Lab
) -> CheckState | None:
    """The state at the check's last failure in the failing test."""
    clauses = clauses_of(part)
    named = (found.node for clause in clauses for found in members(check, source, clause))
    owners = {dotted(node.value) for node in named if isinstance(node, ast.Attribute)}
    code = probe_code(
        "fixers.assertion",
        "state",
        OFFENDERS=[g.offender for g in walk(part) if isinstance(g, ClauseGroup) and g.offender],
        CONDITIONS=[code for clause in clauses for code in _conditions(check, source, clause)],
        SUBJECTS=sorted({clause.about for clause in clauses if clause.subject}),
        PREDICATES=[
            c.node.func.id
            for c in clauses
            if isinstance(c.node, ast.Call) and isinstance(c.node.func, ast.Name)
        ],
        OWNERS=sorted(filter(None, owners)),
    )
    findings = lab.trial(probes=[Probe(path=check.file.path, line=check.line, code=code, limit=20)])
    seen = [one for one in findings.observations if one.error is None]
    own = [one for one in seen if one.test == failure.test] or seen
    states = (CheckState.model_validate(one.value) for one in reversed(own))
    return next((state for state in states if not state.meets(part)), None)


def _conditions(check: FailedCheck, source: Source, clause: Clause) -> list[str]:
    found = [clause.code, *map(unparse, sibling_predicates(check, source, clause))]
    if clause.form == "bound" and isinstance(clause.node, ast.Compare):
        for left, op, right in edges(clause.node):
            found += [single(left, op, right), at_edge(left, right)]
    return found
