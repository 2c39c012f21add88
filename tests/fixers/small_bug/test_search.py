from fixers.lab import Findings, Result
from fixers.problem import Failure, Frame, Raised
from fixers.small_bug.effect import RepairEffect
from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.small_bug.trials import passing
from fixers.source import Source

STEPS = "".join(f"    a = a * b - {n}\n" for n in range(2, 14))
SOURCE = Source.of({"lib.py": f"def f(a, b):\n{STEPS}"})
LINES = range(2, 14)


class Judge:
    """A lab in which exactly the repairs that write one of `right` pass."""

    def __init__(self, *right, seconds=0):
        self.right, self.seconds = right, seconds

    def culprit(self):
        return None

    def coverage(self, paths):
        executed = {"lib.py": tuple(LINES)}
        result = Result(test="t", status="failed", executed=executed, seconds=self.seconds)
        return Findings(results=(result,))

    def trial(self):
        return self.coverage(())

    def trials(self, rivals):
        texts = (SOURCE.after(edits)["lib.py"].text for edits in rivals)
        statuses = ("passed" if any(r in text for r in self.right) else "failed" for text in texts)
        return [Findings(results=(Result(test="t", status=status),)) for status in statuses]


def search(lab):
    frames = tuple(Frame(path="lib.py", line=line, function="f") for line in LINES)
    raised = Raised(type="ValueError", message="", frames=frames)
    failure = Failure(test="t", phase="call", chain=(raised,), signature="")
    return passing(failure, lab.coverage(["lib.py"]), SOURCE, lab)


def test_the_slower_the_tests_the_fewer_unlikely_repairs_are_tried():
    tried = [search(Judge(seconds=seconds))[1] for seconds in (0.01, 1, 5)]

    assert tried[0] == 60 > tried[1] > tried[2] == 12


def test_a_rival_in_the_same_function_is_found_beyond_the_likeliest_repairs():
    found, _ = search(Judge("a * b + 13", "a + b - 4"))

    assert sorted(one.suspect.statement.lineno for one in found) == [4, 13]


def test_a_second_statement_that_a_repair_edits_does_not_count_as_removed():
    class Covering(Judge):
        def trial(self, edits=(), tests=()):
            return super().trial()

        def coverage(self, paths, edits=(), probes=()):
            return super().coverage(paths)

    file = SOURCE["lib.py"]
    first, second = file.statement_at(2), file.statement_at(3)
    edits = file.replace(first.value, "a + 1"), file.replace(second.value, "a + 2")
    repair = Repair(SuspectStatement(None, SOURCE, file, first, None), "two slips", edits)
    assert RepairEffect(repair, ["t"], Covering()).removed == []
