"""Runs the failing tests without and with a patch, to see which states a changed check admits."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fixers.analysis.nodes import nodes_in
from fixers.analysis.runs import RunsTests
from fixers.analysis.widenings.changed_checks import ChangedCheck, passes
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.frozen import Frozen
from fixers.lab import Observation, Probe
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.syntax.names import dotted, last_name
from fixers.syntax.values import probe_code

_MOST_LITERALS = 40
_TYPE_TESTS = ("callable", "hasattr", "isinstance", "type")

Table = dict[str, dict[str, bool]]
"""By part of the state and by peer, whether the check admits it."""


class CheckVisit(Frozen):
    """One state that reached a check."""

    state: dict[str, str]
    """The value of each part, such as `request.phase` or `type(words)`."""
    passes: bool
    peers: Table = {}
    anchors: dict[str, str] = {}
    """The parts that alone decide the outcome, each with a value that the old check admits."""
    anchored: dict[str, Table] = {}
    """For each of those, the peers of the state that has this value."""


class PartValue(NamedTuple):
    part: str
    label: str

    def __str__(self) -> str:
        return f"{self.part} = {self.label}"

    @property
    def is_number(self) -> bool:
        return self.label.lstrip("-")[:1].isdigit()

    @property
    def is_flag(self) -> bool:
        return self.label in ("True", "False")


class Widened(NamedTuple):
    """A check, and the states that it rejected and now admits."""

    check: ChangedCheck
    visits: list[tuple[CheckVisit, CheckVisit]]
    """Each state without and with the patch."""

    @property
    def failing(self) -> list[PartValue]:
        """The values that made the old check fire."""
        found = (PartValue(part, old.state[part]) for old, _ in self.visits for part in old.anchors)
        return _plainest_first(found)

    def accepted(self, part: str) -> set[str]:
        return {n for old, _ in self.visits for n, ok in old.peers.get(part, {}).items() if ok}

    @property
    def others(self) -> list[PartValue]:
        """The peers that it rejected and now admits too."""
        found: list[PartValue] = []
        for old, new in self.visits:
            for part in old.anchors:
                found += _gained({part: old.peers[part]}, new.peers)
                found += _gained(old.anchored[part], new.anchored.get(part, {}))
                # The failing value must face the other clauses as an accepted one does.
                if not (value := PartValue(part, old.state[part])).is_number and not value.is_flag:
                    found += _gained(old.anchored[part], new.peers)
        return _plainest_first(value for value in found if value not in self.failing)

    @property
    def is_exact(self) -> bool:
        """Whether it is seen to differ from the old check in the failing values alone."""
        tables = [
            ({part: old.peers[part]}, {part: new.peers.get(part, {})})
            for old, new in self.visits
            for part in old.anchors
        ]
        tables += [
            (o.anchored[p], n.anchored.get(p, {})) for o, n in self.visits for p in o.anchors
        ]
        lost = any(_gained(new, old) for old, new in tables)
        # A class that only the patch imports has no instance to try on the old check.
        untried = any(
            ok and name not in old.get(part, new[part]) and not PartValue(part, name).is_number
            for old, new in tables
            for part in new
            for name, ok in new[part].items()
        )
        return all(old.anchors for old, _ in self.visits) and not (lost or untried or self.others)

    @property
    def still_rejects(self) -> list[PartValue]:
        return [
            PartValue(part, name)
            for _, new in self.visits
            for part, table in new.peers.items()
            for name, ok in table.items()
            if not ok
        ]

    @property
    def is_bound(self) -> bool:
        order = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
        code = (self.check.old.condition, *(old.node for old, _ in self.check.inputs))
        is_ordered = any(isinstance(node, order) for root in code for node in ast.walk(root))
        values = [value for value in self.failing if not value.is_flag]
        return is_ordered and bool(values) and all(value.is_number for value in values)


def _plainest_first(values: Iterable[PartValue]) -> list[PartValue]:
    return sorted(dict.fromkeys(values), key=lambda value: value.part.count("."))


def _gained(old: Table, new: Table) -> list[PartValue]:
    return [
        PartValue(part, name)
        for part, table in old.items()
        for name, ok in table.items()
        if not ok and new.get(part, {}).get(name)
    ]


def compare(checks: Sequence[ChangedCheck], edits: Sequence[Edit], lab: RunsTests) -> list[Widened]:
    """The checks that `edits` widen for a state of the failing tests. It takes two runs."""
    # Switched off, the first check lets the test get to the next.
    off = [_switched_off(check.old) for check in checks] if len(checks) > 1 else []
    seen = lab.trial(off, probes=[probe_at(c.old, c) for c in checks]).observations
    rejected = [visits(seen, number) for number in range(len(checks))]
    if not any(rejected):
        return []
    probes = [
        probe_at(check.new, check, WANTED=[(visit.state, visit.anchors) for visit in olds])
        for check, olds in zip(checks, rejected, strict=True)
    ]
    seen = lab.trial(edits, probes=probes).observations
    found = []
    for number, (check, olds) in enumerate(zip(checks, rejected, strict=True)):
        admitted = [visit for visit in visits(seen, number) if visit.passes]
        pairs = [(o, n) for o in olds for n in admitted if o.state.items() <= n.state.items()]
        found += [Widened(check, pairs)] if pairs else []
    return found


def visits(observations: Sequence[Observation], probe: int) -> list[CheckVisit]:
    return [
        CheckVisit.model_validate(o.value) for o in observations if o.probe == probe and not o.error
    ]


def _switched_off(check: FailedCheck) -> Edit:
    code = check.file.code(check.condition)
    return check.file.replace(check.condition, f"(({code}), {check.wanted})[1]")


def probe_at(side: FailedCheck, check: ChangedCheck, **constants: object) -> Probe:
    """For the old or the new `side` of a check."""
    conditions = (check.old.condition, check.new.condition)
    inputs = [one.node for pair in check.inputs for one in pair]
    near = _literals(check.old.file.tree)[:_MOST_LITERALS]
    code = probe_code(
        __package__,
        "peers",
        READS=sorted({code for c in conditions for code in reads(c)}, key=lambda c: (len(c), c)),
        TYPED=sorted({code for condition in conditions for code in _typed(condition)}),
        LITERALS=list(dict.fromkeys([*_literals(*conditions, *inputs), *near])),
        **{"CONDITION": passes(side), **constants},
    )
    # The line of an opening bracket may have no code of its own.
    written = getattr(side.statement, "test", side.condition)
    line = min((name.lineno for name in nodes_in(written, ast.Name)), default=written.lineno)
    return Probe(path=side.file.path, line=line, code=code, limit=40)


def reads(condition: ast.expr) -> Iterator[str]:
    """The variables, attributes, items and sizes in a condition."""
    called = {call.func for call in nodes_in(condition, ast.Call)}
    for node in ast.walk(condition):
        match node:
            case ast.Name() | ast.Attribute() if dotted(node) and node not in called:
                yield unparse(node)
            case (
                ast.Subscript(inner, ast.Constant() | ast.UnaryOp())
                | ast.Call(ast.Name("len"), [inner])
                | ast.Call(ast.Attribute(inner), [] | [ast.Constant()])
            ) if dotted(inner):
                yield unparse(node)


def _typed(condition: ast.expr) -> Iterator[str]:
    for node in ast.walk(condition):
        match node:
            case ast.Call(args=[subject, *_]) if last_name(node) in _TYPE_TESTS:
                yield unparse(subject)
            case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                yield unparse(subject)


def _literals(*roots: ast.AST | None) -> list[object]:
    values = (node.value for root in roots for node in nodes_in(root, ast.Constant))
    return [
        value
        for value in values
        if (isinstance(value, str) and len(value) < 40)
        or (isinstance(value, int | float) and abs(value) < 2**70)
    ]
