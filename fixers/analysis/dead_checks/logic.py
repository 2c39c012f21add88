"""Python's values in z3.

A term stands for an object at one point in time. Its `kind` (class) never changes. Its `rank`
places it in one order that extends every comparison, so equal values share a rank, and a number's
rank is its value. Only numbers are totally ordered, and NaN compares with nothing.
"""

from fractions import Fraction
from typing import TypeAlias

import z3

from fixers.analysis.dead_checks.constants import BUILTIN_TYPES

Term: TypeAlias = z3.ExprRef
Formula: TypeAlias = z3.BoolRef

VALUE = z3.DeclareSort("Value")
_KIND = z3.IntSort()
kind = z3.Function("kind", VALUE, _KIND)
rank = z3.Function("rank", VALUE, z3.RealSort())
floor = z3.Function("floor", VALUE, z3.IntSort())
size = z3.Function("size", VALUE, z3.IntSort())
truth = z3.Function("truth", VALUE, z3.BoolSort())
contains = z3.Function("contains", VALUE, VALUE, z3.BoolSort())
_unequal_to_itself = z3.Function("nan", VALUE, z3.BoolSort())
_comparable = z3.Function("comparable", VALUE, VALUE, z3.BoolSort())
_numeric = z3.Function("numeric", _KIND, z3.BoolSort())
_atomic = z3.Function("atomic", _KIND, z3.BoolSort())

ASSERTS_RUN = z3.Bool("asserts run")
NO_NAN = z3.Bool("no NaN")
NO_ARRAYS = z3.Bool("no arrays")
HINTS_HOLD = z3.Bool("hints hold")
SIZES_ARE_WHOLE = z3.Bool("sizes are whole")


def is_number(value: Term) -> Formula:
    return _numeric(kind(value))


def is_atom(value: Term) -> Formula:
    """Whether it is a string, None or an enum member, none of which can change."""
    return _atomic(kind(value))


def is_nan(value: Term) -> Formula:
    return z3.And(z3.Not(NO_NAN), _unequal_to_itself(value))


def is_real(value: Term) -> Formula:
    return z3.And(is_number(value), z3.Not(is_nan(value)))


def is_whole(value: Term) -> Formula:
    return z3.And(is_real(value), rank(value) == floor(value))


def is_exactly(value: Term, *types: type) -> Formula:
    return z3.Or([kind(value) == BUILTIN_TYPES.index(each) for each in types])


def is_instance(value: Term, label: str) -> Formula:
    return z3.Function(f"isinstance {label}", _KIND, z3.BoolSort())(kind(value))


def is_int(value: Term) -> Formula:
    """Whether it is an `int`. Arithmetic on a float may round, even if the float is whole."""
    return is_instance(value, "int")


def is_container(value: Term) -> Formula:
    """Whether a value with a length is true exactly if it is not empty. An array is not."""
    kinds = (
        is_instance(value, label) for label in ("list", "tuple", "dict", "set", "str", "bytes")
    )
    return z3.Or(NO_ARRAYS, *kinds)


def applied(name: str, *values: Term) -> Term:
    """The result of an operation of which only this is known: the same input gives the same."""
    return z3.Function(f"{name}/{len(values)}", *[VALUE] * (len(values) + 1))(*values)


class Logic:
    """Collects what is true of the terms of one proof, on every path."""

    def __init__(self) -> None:
        self.facts: list[Formula] = []
        self.premises: dict[int, Formula] = {}
        """A switch for what each line tells, so that the solver can name the lines it needs."""
        self._seen: dict[int, Term] = {}
        self._atoms: dict[str, Term] = {}
        self._pairs: list[tuple[Term, Term]] = []
        self._lineages: dict[str, list[str]] = {t.__name__: [] for t in BUILTIN_TYPES}

    def premise(self, line: int, fact: Formula) -> None:
        switch = self.premises.setdefault(line, z3.Bool(f"line {line}"))
        self.facts.append(z3.Implies(switch, fact))

    def observed(self, value: Term) -> Term:
        """Note that a condition reads the value, so that the laws are stated for it."""
        self._seen[value.get_id()] = value
        return value

    def fresh(self, of: type | None = None) -> Term:
        value = z3.FreshConst(VALUE)
        if of:
            self.facts.append(is_exactly(value, of))
        return value

    def literal(self, constant: object) -> Term:
        if isinstance(constant, str | bytes | None):
            value = self.atom(repr(constant))
            self.facts += [is_exactly(value, type(constant)), truth(value) == bool(constant)]
            self.facts += [] if constant is None else [size(value) == len(constant)]
            return value
        if not isinstance(constant, int | float) or not abs(constant) < 1e300:
            return self.fresh()
        value = self.observed(z3.Const(f"number {constant!r}", VALUE))
        exact = z3.RealVal(str(Fraction(constant)))
        self.facts += [is_exactly(value, type(constant)), is_real(value), rank(value) == exact]
        return value

    def atom(self, label: str) -> Term:
        """A value that equals no other atom."""
        value = self._atoms.setdefault(label, z3.Const(f"atom {label}", VALUE))
        self.facts += [is_atom(value), z3.Not(is_nan(value))]
        return self.observed(value)

    def instance(self, value: Term, lineage: list[str]) -> Formula:
        self._lineages[lineage[0]] = lineage[1:]
        return is_instance(self.observed(value), lineage[0])

    def equal(self, left: Term, right: Term) -> Formula:
        same = z3.And(z3.Not(is_nan(left)), z3.Not(is_nan(right)), rank(left) == rank(right))
        alike = [is_number(left) == is_number(right), is_atom(left) == is_atom(right)]
        none = is_exactly(left, type(None)) == is_exactly(right, type(None))
        self.facts.append(z3.Implies(same, z3.And(*alike, none, truth(left) == truth(right))))
        self.observed(left)
        self.observed(right)
        return same

    def below(self, left: Term, right: Term, *, strictly: bool) -> Formula:
        self._pairs.append((self.observed(left), self.observed(right)))
        ranked = rank(left) < rank(right) if strictly else rank(left) <= rank(right)
        return z3.And(_comparable(left, right), ranked)

    def laws(self) -> list[Formula]:
        """What Python guarantees of the values that were observed and compared."""
        found = [law for value in self._seen.values() for law in self._laws_of(value)]
        if len(self._atoms) > 1:
            found.append(z3.Distinct([rank(atom) for atom in self._atoms.values()]))
        for low, high in self._pairs:
            related = _comparable(low, high)
            found += [
                related == _comparable(high, low),
                z3.Implies(related, z3.Not(z3.Or(is_nan(low), is_nan(high)))),
                z3.Implies(z3.And(is_real(low), is_real(high)), related),
            ]
            for top in (top for middle, top in self._pairs if middle.eq(high)):
                rising = z3.And(rank(low) <= rank(high), rank(high) <= rank(top))
                chained = z3.And(related, _comparable(high, top), rising)
                found.append(z3.Implies(chained, _comparable(low, top)))
        return found + self._class_laws()

    def _laws_of(self, value: Term) -> list[Formula]:
        return [
            z3.Implies(is_real(value), truth(value) == (rank(value) != 0)),
            z3.Implies(is_exactly(value, type(None)), z3.Not(truth(value))),
            z3.Implies(z3.And(is_number(value), is_nan(value)), truth(value)),
            z3.Implies(is_int(value), is_whole(value)),
            z3.Implies(is_instance(value, "float"), is_number(value)),
            z3.Not(z3.And(is_number(value), is_atom(value))),
            *(
                z3.Implies(is_instance(value, label), is_instance(value, base))
                for label, bases in self._lineages.items()
                for base in bases
            ),
        ]

    def _class_laws(self) -> list[Formula]:
        found = []
        for number, exact in enumerate(BUILTIN_TYPES):
            sample = z3.Const(f"a {exact.__name__}", VALUE)
            names = {base.__name__ for base in exact.__mro__}
            found += [kind(sample) == number, is_number(sample) == (exact in (bool, int, float))]
            found.append(is_atom(sample) == (exact in (str, bytes, type(None))))
            for label in self._lineages:
                # A class from elsewhere may be abstract, and claim built-in values as its own.
                if label.isidentifier() or (
                    exact is type(None) and label.startswith(("torch.", "numpy."))
                ):
                    found.append(is_instance(sample, label) == (label in names))
        return found
