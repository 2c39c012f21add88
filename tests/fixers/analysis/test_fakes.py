import pytest

from fixers.analysis.fakes import error_names_fake, fake_behind
from fixers.problem import Failure, Frame, Raised, Value
from fixers.source import Source

SOURCE = Source.of({"lib.py": "def f(x):\n    assert isinstance(x, Real)\n    return x.size + 1\n"})
STUB = Value(type="test_lib.Stub", text="", defined_in="test_lib.py")
MOCK = Value(type="unittest.mock.Mock", text="")
OTHER = Value(type="lib.Other", text="", defined_in="lib.py")


@pytest.mark.parametrize(
    ("value", "line", "error", "behind", "is_named"),
    [
        (STUB, 3, "AttributeError: 'Stub' object has no attribute 'size'", "Stub", True),
        (MOCK, 3, "AttributeError: Mock object has no attribute 'size'", "Mock", True),
        (MOCK, 3, "TypeError: unsupported operand type(s) for +: 'Mock' and 'int'", None, True),
        (STUB, 2, "AssertionError: ", "Stub", False),
        (OTHER, 2, "AssertionError: ", None, False),
        (OTHER, 3, "AttributeError: 'Other' object has no attribute 'size'", None, False),
    ],
)
def test_a_fake_is_told_from_a_product_object(value, line, error, behind, is_named):
    kind, _, message = error.partition(": ")
    frame = Frame(path="lib.py", line=line, function="f", locals={"x": value})
    raised = Raised(type=kind, message=message, frames=(frame,))
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")

    assert (fake_behind(failure, SOURCE), error_names_fake(failure, SOURCE)) == (behind, is_named)


@pytest.mark.parametrize(
    ("home", "behind"), [("testing/doubles.py", "Client"), ("web/test/client.py", None)]
)
def test_the_source_says_which_files_hold_fakes_whatever_they_are_called(home, behind):
    value = Value(type="module.Client", text="", defined_in=home)
    frame = Frame(path="lib.py", line=2, function="f", locals={"x": value})
    raised = Raised(type="AssertionError", message="", frames=(frame,))
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")

    source = SOURCE.with_tests(lambda path: path.startswith("testing/"))
    assert fake_behind(failure, source) == behind
