import pytest

from fixers.problem import Failure, Frame, Raised, Value
from fixers.small_bug.repairs import repairs
from fixers.small_bug.statement import SuspectStatement
from fixers.source import Source

HEAD = "import torch\n\n\ndef f(a, b, start, end):\n"
LINE = 5
NONE = Value(type="builtins.NoneType", text="None")
EMPTY = Value(type="builtins.list", text="[]")
TENSOR = Value(type="torch.Tensor", text="tensor([1.])")


def repaired(body, error="AssertionError: ", failing_line=LINE, **values):
    """The function's body under each repair of its first statement."""
    source = Source.of({"lib.py": f"{HEAD}    {body}\n", "other.py": "import numpy as np\n"})
    kind, _, message = error.partition(": ")
    frame = Frame(path="lib.py", line=failing_line, function="f", locals=values)
    raised = Raised(type=kind, message=message, frames=(frame,))
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    file = source["lib.py"]
    found = repairs(SuspectStatement(failure, source, file, file.statement_at(LINE), frame))
    return [file.patched(repair.edits).decode().removeprefix(HEAD).strip() for repair in found]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return (a) < b", "return (a) <= b"),
        ("return a is not b", "return a is b"),
        ("return a and b", "return a or b"),
        ("a += b", "a -= b"),
        ("return 1 if not a else 2", "return 1 if a else 2"),
        ("return a[:b + 1]", "return a[:b]"),
        ("return range(b)", "return range(b + 1)"),
        ("return 101 <= a < 201", "return 100 <= a < 201"),
        ("return 101 <= a < 201", "return 101 <= a < 200"),
        ("return a[0]", "return a[1]"),
        ("return g(a, 'é', b)", "return g(b, 'é', a)"),
        ("return a[start]", "return a[end]"),
        ("return min(a, b)", "return max(a, b)"),
        ("return (a or 3) * 2", "return (3 if a is None else a) * 2"),
        ("g(a)", "return g(a)"),
        ("total = a + b", "total = a + b\n    return total"),
    ],
)
def test_a_repair_is_among_the_candidates(body, expected):
    assert expected in repaired(body)


@pytest.mark.parametrize(
    ("body", "error", "values", "expected"),
    [
        ("return strat", "NameError: name 'strat' is not defined", {}, "return start"),
        ("return np.e", "NameError: name 'np' is not defined", {}, "import numpy as np"),
        ("return f'{a} B'", "AssertionError: assert '1.0 B' == '1 B'", {}, "f'{int(a)} B'"),
        ("return a", "AssertionError: None is not False", {}, "return bool(a)"),
        (
            "return 1 if b and a.ok else 2",
            "AttributeError: 'NoneType' object has no attribute 'ok'",
            {"a": NONE},
            "if b and a is not None and a.ok else",
        ),
        (
            "return sum(a) / len(a)",
            "ZeroDivisionError: division by zero",
            {"a": EMPTY},
            "if not a:\n        return 0\n    return sum(a)",
        ),
    ],
)
def test_a_repair_that_the_error_calls_for(body, error, values, expected):
    assert any(expected in text for text in repaired(body, error, **values))


def test_a_check_that_fires_is_left_alone():
    assert repaired("assert a < b") == []
    assert repaired("if a < b:\n        raise ValueError", "ValueError: ", LINE + 1) == []


def test_one_boundary_is_not_offered_in_two_spellings():
    assert "return a < 4" not in repaired("return a < 3")
