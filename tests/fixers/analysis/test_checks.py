import pytest

from fixers.analysis.checks import check_at, checks_in, guard_clauses
from fixers.analysis.dead_checks import why_never_fires
from fixers.source import Source

SOURCE = Source.of(
    {
        "m.py": """\
assert READY, "not ready"
def f(size, mode):
    if size is None:
        raise ValueError(
            "no size"
        )
    if mode == "off":
        return 0
    if mode == "on":
        size = size
    else:
        raise ValueError(mode)
    assert size is not None
    raise NotImplementedError
"""
    }
)
FILE = SOURCE["m.py"]


def test_the_checks_of_a_file_are_its_asserts_and_raising_branches():
    assert [(check.lines[0], check.message) for check in checks_in(FILE)] == [
        (1, "not ready"),
        (3, "no size"),
        (11, ""),
        (13, ""),
    ]


def test_guard_clauses_lie_in_functions_and_include_early_returns():
    assert [check.lines[0] for check in guard_clauses(FILE)] == [3, 7, 11, 13]


@pytest.mark.parametrize(
    ("line", "header"),
    [
        (1, "assert READY"),
        (3, "if size is None"),
        (5, "if size is None"),
        (12, "if mode == 'on': ... else"),
        (8, None),
        (14, None),
        (99, None),
    ],
)
def test_the_check_at_a_line(line, header):
    check = check_at(FILE, line)
    assert (check and check.header) == header


def test_only_a_dead_check_has_a_proof():
    assert "cannot fire, given line 3" in why_never_fires(SOURCE, "m.py", 13)
    assert [why_never_fires(SOURCE, "m.py", line) for line in (1, 4, 10)] == [None] * 3
