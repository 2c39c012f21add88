"""Runs generated functions: a check that was proved dead must never fire."""

import contextlib
import itertools
import math
import random
from textwrap import indent

import pytest

from fixers.analysis.checks import guard_clauses
from fixers.analysis.dead_checks.prove import Proof, Prover
from fixers.source import Source

MODULE = """
from contextlib import suppress
level = 0
class Fired(BaseException):
    pass
class Box:
    def __init__(self):
        self.n = 0
    @property
    def tick(self):
        self.n += 1
        return self.n
    @property
    def twice(self):
        return self.n * 2
    def reset(self):
        self.n = 3
def grow(items):
    items.append(1)
def lift():
    global level
    level += 2
def size_of(items):
    return len(items)
class Host(Box):
    def f(self, x, y, a, b, other):
"""
NUMBERS = ["x", "y", "len(a)", "len(b)", "self.n", "other.n", "self.twice", "self.tick", "level"]
CHANGES = [
    "",
    "x = y",
    "x += 1",
    "y -= 1",
    "x = max(x, 1)",
    "x = min(y, x)",
    "x = abs(x)",
    "x = y + 1",
    "x = x or 1",
    "x = None",
    "x = 1 if x is None else x",
    "x, y = y, x",
    "y = len(a)",
    "y = size_of(b)",
    "y = x * 2",
    "a = b",
    "a = []",
    "a = list(b)",
    "b = a",
    "a += [1]",
    "b.append(1)",
    "a.clear()",
    "a[:] = []",
    "grow(b)",
    "lift()",
    "self.n = 2",
    "self.n += 1",
    "self.m = 1",
    "other.n = 3",
    "other.reset()",
    "y = other.tick",
    "[x := 3 for _ in a]",
    "pass",
    "",
][1:-1]
CLOSURE = "def change():\n    nonlocal x\n    x = 3\n"
SCALARS = [None, -1, 0, 0.5, 1, 2, 3, math.nan, math.inf]


def condition(rng, subject):
    other = rng.choice(["0", "1", "2", "1", "y"])
    simple = f"{subject} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {other}"
    rare = [subject, f"{subject} is None", f"isinstance({subject}, int)", f"{subject} in (0, 1)"]
    text = rng.choice([simple, simple, rng.choice([*rare, f"{subject} % 2", "a", "1 in b"])])
    if rng.random() < 0.15:
        text = f"{text} {rng.choice(['and', 'or'])} {condition(rng, rng.choice(NUMBERS))}"
    return f"not ({text})" if rng.random() < 0.3 else text


def wrapped(rng, code, subject):
    body, change = indent(code, "    "), rng.choice(CHANGES)
    return rng.choice(
        [
            f"if {condition(rng, subject)}:\n{body}",
            f"if y:\n    {change}\nelse:\n{body}",
            f"for _ in range(2):\n{body}\n    {change}",
            f"for y in range(3):\n{body}\n    if x: break\nelse:\n    {change}",
            f"try:\n{body}\nexcept Exception:\n    {change}",
            f"try:\n    {change}\n    x < 1\nexcept TypeError:\n{body}",
            f"try:\n    if x: raise ValueError\n    {change}\nfinally:\n{body}",
            f"with suppress(Exception):\n{body}",
        ]
    )


def function(rng):
    subject = rng.choice(["x", "x", *NUMBERS])
    first = condition(rng, subject)
    last = rng.choice([first, first, condition(rng, subject)])
    guard = rng.choice(
        [f"if {first}: raise ValueError", f"if {first}: return", f"assert not ({first})"]
    )
    closes = rng.random() < 0.1
    changes = [rng.choice(CHANGES + ["change()"] * 20 * closes) for _ in range(rng.randrange(3))]
    parts = [guard, *changes, f"if {last}: raise Fired"]
    parts = [wrapped(rng, part, subject) if rng.random() < 0.25 else part for part in parts]
    return MODULE + indent(CLOSURE * closes + "\n".join(parts), " " * 8) + "\n"


def fires(code):
    for optimize in (0, 1):
        names = {}
        exec(compile(code, "m.py", "exec", optimize=optimize), names)
        for x, y, n, aliased in itertools.product(SCALARS, SCALARS, range(3), (False, True)):
            host, a = names["Host"](), [1] * n
            host.n = names["level"] = n
            others = (a, host) if aliased else ([], names["Box"]())
            try:
                with contextlib.suppress(Exception):
                    host.f(x, y, a, *others)
            except names["Fired"]:
                return True
    return False


@pytest.mark.parametrize("count", [80, pytest.param(1500, marks=pytest.mark.full)])
def test_a_check_that_is_proved_dead_never_fires(count):
    proved = live = 0
    for seed in range(count):
        code = function(random.Random(seed))
        source = Source.of({"m.py": code})
        (check,) = (
            c
            for c in guard_clauses(source["m.py"])
            if "Fired" in c.file.code(c.branch[0] if c.branch else c.node)
        )
        proof = Prover(source).prove(check)
        is_dead, is_live = isinstance(proof, Proof) and not proof.doubts, fires(code)
        assert not (is_dead and is_live), code.removeprefix(MODULE)
        proved, live = proved + is_dead, live + is_live
    assert min(proved, live) > count / 10
