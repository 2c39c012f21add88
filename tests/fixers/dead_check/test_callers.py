import pytest

from fixers.dead_check.callers import callers_of
from fixers.source import Source

TESTED = "for layer in self.layers:|    a, b = layer(a, b)|    tap(a, b)"


def origin(body, rest=""):
    lines = "".join(f"    {line}\n" for line in body.split("|"))
    code = f"def tap(first, second=None): pass\ndef caller(self, a, b, c):\n{lines}{rest}"
    source = Source.of({"m.py": code})
    (caller,) = callers_of(source, source["m.py"], source["m.py"].tree.body[0], ("first", "second"))
    return caller.origin


@pytest.mark.parametrize(
    "body",
    [
        "x, y = self.block(c)|tap(x, second=y)",
        "x, y = self.block(c)|if c:|    tap(x, y)",
        "for n in c:|    x, y = self.layers[n](a)|    tap(x, y)|    x = x + y",
    ],
)
def test_names_and_loops_do_not_change_the_way(body):
    assert origin(body) == origin(TESTED)


@pytest.mark.parametrize(
    "body",
    [
        "x, y = self.block(c)|tap(x, y[:2])",
        "x, y = self.block(c)|if c: y = self.cache|tap(x, y)",
        "x, y = self.block(c)|x = self.pool(x)|tap(x, y)",
        "x, _ = self.block(c)|_, y = self.block(b)|tap(x, y)",
        "x, y = self.channel.get()|tap(x, y)",
        "x, y = self.block(c)|for n in c:|    tap(x, y)|    y = n",
        "tap(*c)",
        "self.hook = tap",
        "tap(a, b)",
    ],
)
def test_any_other_step_is_another_way(body):
    assert origin(body) != origin(TESTED)


def test_a_caller_that_passes_both_on_stands_for_its_own_callers():
    outer = "def outer(block, c):\n    x, y = block(c)\n    caller(None, x, y, c)\n"
    assert origin("tap(a, b)", outer) == origin(TESTED)
