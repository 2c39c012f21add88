import pytest

from fixers.analysis.twins import with_twins
from fixers.problem import Failure, Raised
from fixers.proposal import Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline

TESTED = """\
def norm(x, eps):
    power = x.pow(2).mean(-1, keepdim=True)
    return x * (power + eps).rsqrt()
"""
MENDED = """\
def norm(x, eps):
    power = x.float().pow(2).mean(-1, keepdim=True)
    return (x * (power + eps).rsqrt()).to(x.dtype)
"""


def patched(other):
    """What becomes of a function that the test does not run."""
    source = Source.of({"lib.py": TESTED + other})
    raised = Raised(type="AssertionError", message="")
    failure = Failure(
        test="t", phase="call", chain=(raised,), signature="", executed={"lib.py": (1, 2, 3, 4)}
    )
    file = source["lib.py"]
    values = [statement.value for statement in file.tree.body[0].body]
    texts = [line.split(" = ")[-1].removeprefix("    return ") for line in MENDED.splitlines()[1:]]
    edits = tuple(map(file.replace, values, texts))
    proposal = Proposal(fixer="any", title="", root_cause="", fix="", edits=edits)
    whole = with_twins(proposal, source, failure)
    assert [edit for edit in whole.edits if edit.is_required] == list(edits)
    assert bool(whole.notes) == (whole.edits != edits)
    return source.after(whole.edits)["lib.py"].text.removeprefix(MENDED)


def renamed(code):
    code = code.replace("norm(x, eps)", "head(self, keepdim)").replace("eps", "self.eps")
    return code.replace("x", "keepdim").replace("power", "variance")


def test_the_same_code_under_other_names_is_mended_too():
    assert patched(renamed(TESTED)) == renamed(MENDED)


@pytest.mark.parametrize("other", [MENDED, TESTED.replace("pow(2)", "pow(3)")])
def test_other_code_stays(other):
    assert patched(renamed(other)) == renamed(other)


def test_code_that_only_starts_alike_stops_the_patch():
    with pytest.raises(Decline, match=r"lib\.py:5.*only half"):
        patched(renamed(TESTED.replace("x * (power + eps).rsqrt()", "x / power.sqrt()")))
