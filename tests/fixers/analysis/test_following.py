"""The gate tells a test that follows an interface from one that expects something else."""

from pathlib import Path

import pytest

from fixers.source import Source
from tests.fixers.quick_lab import TEST, QuickLab
from tests.fixers.shapes import shapes_in
from workers.git import Change
from workers.trials.goal import Goal
from workers.verify.checks import expectations
from workers.verify.context import StaticContext
from workers.verify.diff import Diff

SHAPES = shapes_in(Path(__file__).parents[1] / "interface_drift" / "shapes.txt")
BEFORE = "def pack(kind, n):\n    return {'zip': {'size': n}}[kind]\n"
AFTER = "def pack(kind, n, level=0):\n    return {'tar': {'bytes': n + level}}[kind]\n"


def doubts(commits, after):
    (failure,) = QuickLab(commits).trial().failures
    changes = tuple(Change(path=path, content=text.encode()) for path, text in after.items())
    diff, goal = Diff(Source.of(commits[-1]), changes), Goal(failure, (failure.test,), 1)
    return list(expectations.check(StaticContext(diff, goal, Source.of(commits[0]))))


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("shape", [s for s in SHAPES if TEST in s.after], ids=lambda s: s.name)
def test_following_an_interface_changes_no_expectation(shape):
    assert not doubts(shape.commits, shape.after)


@pytest.mark.parametrize(
    ("old", "new", "is_doubted"),
    [
        ("pack('zip', 3)['size'] == 3", "pack('tar', 3)['bytes'] == 3", False),
        ("pack('zip', 3)['size'] == 4", "pack('tar', 3)['bytes'] == 3", True),
        ("pack('zip', 3)['size'] == 4", "pack('tar', 4)['bytes'] == 4", True),
        ("pack('zip', 3)['size'] == 4", "pack('tar', 3, level=1)['bytes'] == 4", True),
        ("pack('zip', 3) == {'size': 3}", "pack('tar', 3) == {'bytes': 3}", True),
        ("'size' in pack('tar', 3)", "'bytes' in pack('tar', 3)", True),
        ("str(pack('tar', 3)).count('size')", "str(pack('tar', 3)).count('bytes')", True),
        ("pack('tar', 0)['bytes']", "pack('tar', 0)", True),
        ("pack('tar', 0).pop('bytes')", "pack('tar', 0).pop", True),
    ],
)
def test_what_is_expected_stays_protected(old, new, is_doubted):
    was, now = (f"from lib import pack\ndef test_it():\n    assert {x}\n" for x in (old, new))
    commits = [{"lib.py": code, TEST: was} for code in (BEFORE, AFTER)]

    assert bool(doubts(commits, {TEST: now})) == is_doubted


def test_an_expected_string_is_protected_though_a_call_is_given_it_too():
    text = "import lib\ndef test_it():\n    want = '{}'\n    assert lib.echo('ab', 'cd') == want\n"
    commits = [{"lib.py": "def echo(a, b): return b", TEST: text.format("ab")}]

    assert doubts(commits, {TEST: text.format("cd")})
