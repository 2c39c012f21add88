from fixers.lab import Findings, Result
from fixers.problem import Failure, Frame, Raised
from fixers.small_bug.trials import passing
from fixers.source import Source

STEPS = "".join(f"    a = a * b - {n}\n" for n in range(2, 14))
SOURCE = Source.of({"lib.py": f"def f(a, b):\n{STEPS}"})
LINES = range(2, 14)


class Judge:
    """A lab in which exactly the repairs that write one of `right` pass."""

    def __init__(self, *right):
        self.right = right

    def culprit(self):
        return None

    def coverage(self, paths):
        executed = {"lib.py": tuple(LINES)}
        return Findings(results=(Result(test="t", status="failed", executed=executed),))

    def trials(self, rivals):
        texts = (SOURCE.after(edits)["lib.py"].text for edits in rivals)
        statuses = ("passed" if any(r in text for r in self.right) else "failed" for text in texts)
        return [Findings(results=(Result(test="t", status=status),)) for status in statuses]


def test_a_rival_in_the_same_function_is_found_beyond_the_likeliest_repairs():
    frames = tuple(Frame(path="lib.py", line=line, function="f") for line in LINES)
    raised = Raised(type="ValueError", message="", frames=frames)
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    lab = Judge("a * b + 13", "a + b - 4")

    found, _ = passing(failure, lab.coverage(["lib.py"]), SOURCE, lab)

    assert sorted(one.suspect.statement.lineno for one in found) == [4, 13]
