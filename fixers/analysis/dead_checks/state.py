"""What is known at one point of a function."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import z3

from fixers.analysis.dead_checks.logic import VALUE, Formula, Term

_ticks = count(1)


class Binding(NamedTuple):
    value: Term
    epoch: int


@dataclass
class PathState:
    path: Formula = field(default_factory=lambda: z3.BoolVal(True))
    """Holds whenever this point is reached."""
    names: dict[str, Binding] = field(default_factory=dict)
    fields: dict[str, Term] = field(default_factory=dict)
    """For each attribute that was assigned, its value by object."""
    epoch: int = 0
    """Changes when any object may have changed."""
    moment: int = 0
    """Changes when anything at all may have changed."""

    def assume(self, fact: Formula) -> None:
        self.path = z3.And(self.path, fact)

    def fork(self, fact: Formula) -> "PathState":
        path = z3.And(self.path, fact)
        return replace(self, path=path, names=dict(self.names), fields=dict(self.fields))

    def bind(self, name: str, value: Term) -> None:
        self.names[name] = Binding(value, self.epoch)

    def field_of(self, name: str) -> Term:
        return self.fields.get(name, z3.Array(f"attribute {name}", VALUE, VALUE))

    def set_field(self, name: str, owner: Term, value: Term) -> None:
        """Any other object may be the owner under another name, so its attribute is forgotten."""
        others = z3.FreshConst(z3.ArraySort(VALUE, VALUE))
        self.fields[name] = z3.Store(others, owner, value)
        self.moment = next(_ticks)

    def run_unknown_code(self) -> None:
        """Forget all that is known of objects."""
        self.epoch = self.moment = next(_ticks)
        self.fields = {}

    def advance_moment(self) -> None:
        self.moment = next(_ticks)
