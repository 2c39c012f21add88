"""The order of the revert fixer's proposals, and the trials that it spends."""

from fixers.revert.fixer import Revert
from tests.fixers.quick_lab import TEST, QuickLab


class CountingLab(QuickLab):
    """Counts trials, and reports every proposal as rejected."""

    def __init__(self, old, new, check):
        test = f"import lib\ndef test_it():\n    assert {check}\n"
        super().__init__([{"lib.py": text, TEST: test} for text in (old, new)])
        self.count, self.proposals = 0, []
        (failure,) = self.trial().failures
        for proposal in Revert().propose(failure, self.source, self):
            self.proposals.append(proposal)
        self.texts = [self.source.after(one.edits)["lib.py"].text for one in self.proposals]

    def trials(self, rivals):
        self.count += len(rivals)
        return super().trials(rivals)

    def rejections(self):
        return ["No."] * len(self.proposals)


def many(body):
    return "".join(f"def f{n}(x):\n    return {body.format(n=n)}\n" for n in range(40))


def test_after_a_rejection_come_other_spellings_then_the_line_then_the_commit():
    old, new = (
        "A = 1\nB = 0\ndef f(s):\n    return s.lower()\n",
        "A = 2\nB = 0\ndef f(s):\n    return s.strip()\n",
    )

    lab = CountingLab(old, new, 'lib.f("A") == "a"')

    lines = ["s.strip().lower()", "s.lower().strip()", "s.lower()"]
    assert lab.texts == [*(new.replace("s.strip()", line) for line in lines), old]
    assert [one.fallback for one in lab.proposals] == [False, True, True, True]


def test_terms_that_combine_in_two_ways_with_different_results_are_rivals():
    head = "def f(price, rate, off=0):\n    return "

    lab = CountingLab(f"{head}price * rate\n", f"{head}price - off\n", "lib.f(2, 3) == 6")

    rivals = [text for text, one in zip(lab.texts, lab.proposals, strict=True) if not one.fallback]
    assert rivals == [f"{head}price * rate - off\n", f"{head}(price - off) * rate\n"]


def test_a_large_commit_is_narrowed_in_few_trials():
    old, new = many("abs(x) + {n}"), many("abs(x) + {n} + 0").replace("abs(x) + 27", "x + 27")
    check = 'sum(getattr(lib, f"f{n}")(-1) for n in range(40)) == 820'

    lab = CountingLab(old, new, check)

    assert lab.texts[0] == many("abs(x) + {n} + 0")
    assert lab.count < 20


def test_the_search_stops_when_undoing_everything_does_not_help():
    check = 'sum(getattr(lib, f"f{n}")(1) for n in range(40)) < 0'

    lab = CountingLab(many("x + {n}"), many("x + {n} + 1"), check)

    assert (lab.count, lab.proposals) == (1, [])
    assert "does not cure the test" in lab.declined[0]


def test_the_undo_of_a_whole_commit_leaves_its_settings_alone():
    test = "import lib\ndef test_it():\n    assert lib.f() == 1\n"
    trees = [
        {"lib.py": f"A = {n}\nB = 0\ndef f():\n    return {n}\n", "tox.ini": f"{n}\n", TEST: test}
        for n in (1, 2)
    ]
    lab = QuickLab(trees)
    lab.rejections = lambda: ["No."] * 9

    *_, whole = Revert().propose(lab.trial().failures[0], lab.source, lab)

    assert [edit.path for edit in whole.edits] == ["lib.py", "lib.py"]
    assert whole.title.endswith("made to product code")
