"""A widened condition admits all that the old one did, and still rejects something."""

from itertools import product

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fixers.assertion.fixer import AssertionRelaxation
from tests.fixers.quick_lab import TEST, QuickLab

KINDS = "ABCDE"
PREDICATES = {"is_a": "A", "is_b": "B", "is_c": "C", "is_early": "ABC", "is_late": "DE"}
ENUM = "from enum import Enum\nclass Kind(Enum):\n    A, B, C, D, E = range(5)\n" + "".join(
    f"    def {name}(self):\n        return self.name in {kinds!r}\n"
    for name, kinds in PREDICATES.items()
)
STATES = [f"Kind.{kind}, {n}, {xs}" for kind, n, xs in product(KINDS, range(4), ("[]", "()", "''"))]

kinds = st.sampled_from([f"Kind.{kind}" for kind in KINDS])
clauses = st.one_of(
    st.builds("kind.{}()".format, st.sampled_from(list(PREDICATES))),
    st.builds("kind {} {}".format, st.sampled_from(["==", "!=", "is", "is not"]), kinds),
    st.builds("kind {} ({}, {})".format, st.sampled_from(["in", "not in"]), kinds, kinds),
    st.builds("n {} {}".format, st.sampled_from(["<", "<=", ">", ">="]), st.integers(1, 2)),
    st.sampled_from(["0 < n < 3", "isinstance(xs, list)", "type(xs) is tuple"]),
)
conditions = st.recursive(
    clauses,
    lambda inner: st.one_of(
        st.builds("not ({})".format, inner),
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=3,
)
checks = st.builds(
    str.format, st.sampled_from(["assert {}", "if {}: raise ValueError(n)"]), conditions
)


def admitted(library):
    exec(library, names := {})
    found = set()
    for state in STATES:
        try:
            eval(f"use({state})", names)
        except (AssertionError, ValueError):
            continue
        found.add(state)
    return found


@settings(max_examples=120)
@given(checks, st.data())
def test_a_widening_keeps_what_passed_and_still_rejects_something(check, data):
    library = f"{ENUM}def use(kind, n, xs):\n    {check}\n"
    before = admitted(library)
    assume(0 < len(before) < len(STATES))
    state = data.draw(st.sampled_from([state for state in STATES if state not in before]))
    lab = QuickLab(
        [{"lib.py": library, TEST: f"from lib import *\ndef test_it():\n    use({state})\n"}]
    )

    proposals = list(AssertionRelaxation().propose(lab.trial().failures[0], lab.source, lab))

    assume(proposals)
    for proposal in proposals:
        after = admitted(lab.source.after(proposal.edits)["lib.py"].text)
        assert before | {state} <= after < set(STATES)
