import pytest

from fixers.analysis.numbers.reference import compares_with_a_reference
from fixers.problem import Failure, Frame, Raised
from fixers.source import Source


@pytest.mark.parametrize(
    ("want", "is_computed"),
    [
        ("x.softmax(-1)", True),
        ("torch.cat([x, x])", True),
        ("torch.tensor([0.5, 0.5])", False),
        ("torch.tensor([0.5, 0.5]).to(DEVICE)", False),
        ("torch.load('golden.pt')", False),
        ("GOLDEN", False),
    ],
)
def test_values_that_are_written_down_are_no_reference(want, is_computed):
    test = f"def test_it():\n    want = {want}\n    assert_close(f(x), want)\n"
    frame = Frame(path="test_it.py", line=3, function="test_it")
    raised = Raised(type="AssertionError", message="", frames=(frame,))
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")

    assert compares_with_a_reference(failure, Source.of({"test_it.py": test})) == is_computed
