"""Positive evidence that is read from the edits: they follow a change, or mend a test's set-up."""

import pytest

from fixers.source import Source
from tests.fixers.quick_lab import QuickLab
from tests.workers.verify.judging import changes
from workers.trials.goal import Goal
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.support import follows, set_up


def supported(kind, first, culprit, patch):
    """`culprit` and `patch` are lists of `(path, old, new)`."""
    trees = [first]
    for edits in (culprit, patch):
        trees.append(dict(trees[-1]))
        for path, old, new in edits:
            assert old in trees[-1][path]
            trees[-1][path] = trees[-1][path].replace(old, new)
    first, base, patched = trees
    (failure,) = QuickLab([first, base]).trial().failures
    diff = Diff(Source.of(base), changes({path: patched[path] for path, _, _ in patch}))
    context = StaticContext(diff, Goal(failure, (failure.test,), 0))
    return kind.sentence(context, lambda path: [base[path].encode(), first[path].encode()])


CALLS = {
    "lib.py": "def cut(text, size=9):\n    return text[:size]\n\ndef pad(text):\n    return text\n",
    "app.py": "import lib\ndef head(text):\n    return lib.cut(text, size=2)\n",
    "other.py": "import lib\n",
    "test_it.py": "import app\ndef test_it():\n    assert app.head('ab') == 'ab'\n",
}
KEYWORD = ("lib.py", "size", "width")
FUNCTION = ("lib.py", "cut", "clip")


@pytest.mark.parametrize("rename", [KEYWORD, FUNCTION])
def test_a_caller_follows_a_rename(rename):
    _, old, new = rename

    assert new in supported(follows, CALLS, [rename], [("app.py", old, new)])


@pytest.mark.parametrize(
    ("culprit", "patch"),
    [
        ([KEYWORD], [("app.py", ", size=2", "")]),
        ([KEYWORD], [("app.py", "size=2", "width=3")]),
        ([KEYWORD], [("lib.py", "width", "size")]),
        ([KEYWORD], [("app.py", "size", "width"), ("lib.py", "=9", "=8")]),
        ([KEYWORD, ("lib.py", ":width", ":width * 8")], [("app.py", "size", "width")]),
        ([KEYWORD, ("other.py", "\n", "\nlib.cut('', size=1)")], [("app.py", "size", "width")]),
        ([FUNCTION], [("app.py", "cut(text, size=2)", "pad(text)")]),
        ([FUNCTION], [("lib.py", "def pad", "cut = clip\ndef pad")]),
        ([FUNCTION, ("other.py", "\n", "\nlib.cut('')")], [("app.py", "cut", "clip")]),
    ],
    ids=[
        *("dropped", "other-value", "undone", "one-more-edit", "other-unit", "keyword-left"),
        *("other-function", "alias", "use-left"),
    ],
)
def test_anything_more_or_less_than_following_has_no_support(culprit, patch):
    assert supported(follows, CALLS, culprit, patch) is None


GUARDED = {
    "lib.py": """
class Job:
    def __init_subclass__(cls):
        if "run" in vars(cls):
            raise TypeError("run is final")
    def run(self):
        self._log()
        return self._work()
    def _log(self): ...
    def _work(self):
        raise NotImplementedError
""",
    "app.py": "import lib\nclass One(lib.Job):\n    def run(self):\n        return 1\n",
    "other.py": "import lib\n",
    "test_it.py": "def test_it():\n    import app\n",
}


def test_an_override_follows_to_the_hook_only_if_every_offender_does():
    offender = [("other.py", "\n", "\nclass Two(lib.Job):\n    def run(self): ...\n")]
    to_the_hook = [("app.py", "run", "_work")]

    assert "from `run` to `_work`" in supported(follows, GUARDED, [], to_the_hook)
    assert supported(follows, GUARDED, [], [("app.py", "run", "_log")]) is None
    assert supported(follows, GUARDED, offender, to_the_hook) is None


FAKED = {
    "lib.py": """
class Shop:
    def __init__(self, price, tax=0):
        self.price = price
        self.tax = tax
def gross(shop):
    return shop.price + shop.tax
""",
    "test_it.py": """
from types import SimpleNamespace
import lib
def test_it():
    shop = SimpleNamespace(price=1)
    assert lib.gross(shop) >= 1
""".lstrip(),
}


@pytest.mark.parametrize(
    ("edits", "holds"),
    [
        ([("price=1", "price=1, tax=0")], True),
        ([("    assert", "    shop.tax = 0\n    assert")], True),
        ([("price=1", "price=1, tax=7")], False),
        ([("price=1", "price=2, tax=0")], False),
        ([("price=1", "price=1, tax=0"), (">= 1", ">= 0")], False),
        ([("    assert", "    lib.gross = id\n    assert")], False),
    ],
)
def test_a_fake_may_gain_the_real_default_and_nothing_else(edits, holds):
    patch = [("test_it.py", old, new) for old, new in edits]

    assert bool(supported(set_up, FAKED, [], patch)) == holds
