"""Each case is a function's body, in lines split by `|`; its last check is the one in question."""

import pytest

from fixers.analysis.checks import guard_clauses
from fixers.analysis.dead_checks.prove import Proof, Prover
from fixers.source import Source

MODULE = """
import enum, logging, math, random, time
from contextlib import suppress
import torch
log = logging.getLogger(__name__)
LOW, KINDS, SMALL, LARGE, TUNED = 1, None, 0, 0, 0
LIMIT = 4
WIDE_LIMIT = 8
MODES = ("a", "b")
counter = 0
class Colour(enum.Enum):
    RED = 1
    BLUE = 2
class Base:
    def __init__(self):
        self.parts = []
class Child(Base):
    pass
def default():
    return Base()
def maybe(x):
    if x:
        return Base()
def double(x):
    return 2 * x
def grow(items):
    items.append(0)
def bump():
    global counter
    counter += 1
class Host:
    @property
    def ticket(self):
        self.issued += 1
        return self.issued
    @property
    def spare(self):
        return self.cap - self.used
    def is_ready(self):
        return self.cap > 0
    def drain(self):
        self.items.clear()
    def f(self, x, y, items, n: int):
"""

DEAD = [
    "if x >= 4: raise E|if x > 8: raise E",
    "if x > 4: raise E|unknown(x)|if x > 8: raise E",
    "if x > LIMIT: raise E|if x > WIDE_LIMIT: raise E",
    "if not 0 < x <= 1: raise E|assert x > 0",
    "assert x > 0|assert x >= 0",
    "assert x <= y|assert y <= items|assert x <= items",
    "if x > y: raise E|z = unknown(x * 2)|if y < x: raise E",
    "if x is None: return|unknown(x)|assert x is not None",
    "if not x: return|assert x is not None",
    "if x is None: x = Base()|assert x is not None",
    "if x is None: x = torch.zeros(3)|if x is None: raise E",
    "x = x or default()|assert x is not None",
    "x = [] if x is None else x|assert x is not None",
    "if self.a is None: self.a = {}|assert self.a is not None",
    "if self.a is None: raise E|self.b = 1|self.c += 1|assert self.a is not None",
    "if not isinstance(x, Child): raise E|assert isinstance(x, Base)",
    "if not isinstance(x, list): raise E|assert isinstance(x, (list, tuple))",
    "if not isinstance(x, torch.Tensor): raise E|if x is None: raise E",
    "if not isinstance(x, int): raise E|if x <= 0: raise E|assert x >= 1",
    "x = str(x)|if not isinstance(x, str): raise E",
    "if x not in MODES: raise E|unknown()|if x == 'c': raise E",
    "if x not in MODES: raise E|if x == 'a': y = 1|elif x == 'b': y = 2|else: raise E",
    "if x is not Colour.RED: raise E|if x is Colour.BLUE: raise E",
    "if len(items) < 2: raise E|log.info('%s', items)|if not len(items): raise E",
    "z = len(items)|if z > 4: raise E|y = double(z)|if len(items) > 9: raise E",
    "if len(items) > y: raise E|out = []|for z in items: out.append(z)|if len(items) > y: raise E",
    "if x.shape[0] > y: raise E|z = torch.relu(x).sum()|if x.shape[0] > y: raise E",
    "if x.ndim != 2: raise E|if x.ndim < 2: raise E",
    "if x % 8: raise E|if x % 4 != 0: raise E",
    "x = max(x, 1)|if x < 1: raise E",
    "x = min(x, y)|if x > y: raise E",
    "x = abs(x)|if x < 0: raise E",
    "for z in range(len(items)):|    assert z < len(items)",
    "for z in items:|    if z is None: continue|    assert z is not None",
    "while x is None: x = unknown()|assert x is not None",
    "if x < 0: raise E|try: unknown()|except E: y = 1|if x < -1: raise E",
    "if x < 0: raise E|with y:|    if x < 0: raise E",
    "if x not in items: raise E|z = items[x]|if x not in items: raise E",
    "if not self.is_ready(): raise E|z = x + 1|assert self.is_ready()",
    "if any(z < 0 for z in items): raise E|if any(z < 0 for z in items): raise E",
    "ok = x > 0|if not ok: raise E|if x <= 0: raise E",
    "if x is None or y is None: raise E|if y is None: raise E",
    "if x < 0: raise E|x += 1|if x < 0: raise E",
]
DOUBTED = [
    "if n <= 0: raise E|assert n >= 1",
    "if len(items) > y: raise E|assert len(items) <= y",
    "if not items: raise E|if len(items) == 0: raise E",
]
LIVE = [
    "if x > 8: raise E|if x >= 4: raise E",
    "if x <= 0: raise E|if x < 1: raise E",
    "if x < 0: raise E|assert x >= 0",
    "assert x > 0|if x <= 0: raise E",
    "assert n is not None|if n is None: raise E",
    "if not isinstance(n, int): raise E",
    "if x > 4: raise E|if y: x = y|if x > 4: raise E",
    "if x > 4: raise E|x += 1|if x > 4: raise E",
    "if x > 4: raise E|x.add_(1)|if x > 4: raise E",
    "if x > 4: raise E|z = x|z.add_(1)|if x > 4: raise E",
    "if x > SMALL: raise E|if x > LARGE: raise E",
    "if y:|    if x > 4: raise E|if x > 4: raise E",
    "if len(items) > 4: raise E|grow(items)|if len(items) > 4: raise E",
    "if len(items) > 4: raise E|x.append(1)|if len(items) > 4: raise E",
    "if len(items) > 4: raise E|z = items|z += [1]|if len(items) > 4: raise E",
    "z = []|if z: raise E|z.append(1)|if z: raise E",
    "z = []|y = z|if y: raise E|z.append(1)|if y: raise E",
    "if not x <= y: raise E|unknown(y)|if not x <= y: raise E",
    "if not self.items: raise E|self.drain()|if not self.items: raise E",
    "if self.a is None: raise E|x.a = None|if self.a is None: raise E",
    "if x.a is None: raise E|self.a = None|if x.a is None: raise E",
    "if self.ticket > 4: raise E|if self.ticket > 4: raise E",
    "if self.spare < 0: raise E|self.used += 1|if self.spare < 0: raise E",
    "if not self.is_ready(): raise E|self.cap = 0|assert self.is_ready()",
    "if counter > 4: raise E|bump()|if counter > 4: raise E",
    "def g():|    nonlocal x|    x = None|if x is None: raise E|g()|if x is None: raise E",
    "if x > 4: raise E|for z in items:|    if x > 4: raise E|    x += z",
    "z = None|for z in items: pass|if z is not None: raise E",
    "try:|    if x > 4: raise E|except E: pass|if x > 4: raise E",
    "try:|    if x > 4: raise E|finally:|    if x > 4: raise E",
    "try: y = x > 4 and 1|except E:|    if x is None: raise E",
    "with suppress(E):|    if x > 4: raise E|if x > 4: raise E",
    "if self.a: raise E|with y:|    if self.a: raise E",
    "if self.a: raise E|yield|if self.a: raise E",
    "if time.time() > x: raise E|if time.time() > x: raise E",
    "if items.pop(): raise E|if items.pop(): raise E",
    "z = iter(items)|if x not in z: raise E|if x not in z: raise E",
    "if x is None: x = maybe(y)|assert x is not None",
    "if x is None: x = y.get('x')|assert x is not None",
    "if x is None: raise E|if not x: raise E",
    "if not isinstance(x, Base): raise E|assert isinstance(x, Child)",
    "if not isinstance(x, int): raise E|if isinstance(x, bool): raise E",
    "if x != x: return|x = y|if x != x: raise E",
    "if x == y: return|if x < y: return|if not x > y: raise E",
    "x = list(items)|y = x|if x is not y: raise E|y = list(items)|if x is not y: raise E",
    "if x % 4: raise E|if x % 8: raise E",
    "if x > 4: raise E|if (x := y): pass|if x > 4: raise E",
    "if x > 4: raise E|match y:|    case [x]: pass|if x > 4: raise E",
    "if x in items: raise E|items[x] = 1|if x in items: raise E",
]


def answer(body):
    lines = "".join(f"        {line}\n" for line in body.split("|"))
    source = Source.of({"m.py": MODULE + lines})
    return Prover(source).prove(guard_clauses(source["m.py"])[-1])


@pytest.mark.parametrize("body", DEAD)
def test_a_dead_check_is_proved(body):
    proof = answer(body)
    assert isinstance(proof, Proof), proof
    assert not proof.doubts


@pytest.mark.parametrize("body", DOUBTED)
def test_a_likely_assumption_becomes_a_doubt(body):
    assert len(answer(body).doubts) == 1


@pytest.mark.parametrize("body", LIVE)
def test_a_live_check_is_not_proved(body):
    assert not isinstance(answer(body), Proof)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("if x < 0: raise E|assert x >= 0", "NaN"),
        ("assert x > 0|if x <= 0: raise E", "python -O"),
        ("if items.pop(): raise E|if items.pop(): raise E", "side effect"),
    ],
)
def test_the_reason_names_the_obstacle(body, reason):
    assert reason in answer(body).why


def test_the_proof_names_only_the_lines_that_it_needs():
    first = MODULE.count("\n") + 1
    proof = answer("if y < 1: raise E|if x >= 4: raise E|z = x * y|if x > 8: raise E")
    assert proof.grounds == (first + 1,)
