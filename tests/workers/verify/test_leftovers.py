"""What a patch leaves behind: the same fault elsewhere, and code without effect."""

import pytest

from fixers.problem import Failure, Raised
from tests.workers.verify.judging import kinds, read
from workers.trials.goal import Goal

FAILURE = Failure(test="t.py", phase="call", chain=(Raised(type="E", message=""),), signature="")
GOAL = Goal(FAILURE, ("t.py",), 0)
PAGES = "def pages(rows, size):\n    return len(rows) // size\n"
MENDED = {"lib.py": PAGES.replace("len(rows) //", "(len(rows) + size - 1) //")}
LIB = """
def _fold(text):
    return text.casefold()


def cut(text, width=9):
    return text[:width]


def slug(title, width):
    plain = _fold(title)
    return cut(plain + title, width=width) + "-" * width
"""


def test_the_mended_code_unchanged_elsewhere_is_a_doubt():
    before = {"lib.py": PAGES, "app.py": PAGES.replace("pages", "sheets")}

    (finding,) = read(before, MENDED, GOAL)

    assert finding.sentence.startswith("`app.py:2`: This is the code that the patch mends at `lib")
    assert not read(before, MENDED), "with no test to cure, nothing was a fault"


def test_a_mended_operator_is_not_taken_for_its_other_uses():
    lib = PAGES + "def half(rows, size):\n    return (len(rows) + 1) // 2\n"
    mended = {"lib.py": lib.replace("// size", "/ size") + "RATIO = 1 / 2\n"}

    (finding,) = read({"lib.py": lib, "app.py": PAGES}, mended, GOAL)

    assert finding.sentence.startswith("`app.py:2`: This is the code that the patch mends at `lib")
    assert "`lib.py:2`" in finding.sentence


def test_the_same_code_in_another_role_is_no_sibling():
    other = "def full(rows, size):\n    if len(rows) // size:\n        print(rows)\n"

    assert not read({"lib.py": PAGES, "app.py": other}, MENDED, GOAL)


@pytest.mark.parametrize(
    ("old", "new", "check", "text"),
    [
        ("text[:width]", "text[:9]", "dead-code", "`cut` no longer reads `width`"),
        ("plain + title", "title", "dead-code", "`slug` no longer reads `plain`"),
        ("= _fold(title)", "= title", "dead-code", "the last use of `_fold`"),
        ("width=9", "width=9, **rest", "dead-code", "accepts any keyword"),
        ("    plain =", "    return title\n    plain =", "dead-code", "no longer be reached"),
        (", width=width", "", "dropped-argument", "`cut` is no longer given `width`"),
    ],
)
def test_what_loses_its_effect_is_a_doubt(old, new, check, text):
    findings = read({"lib.py": LIB}, {"lib.py": LIB.replace(old, new)})

    assert kinds(findings) == {(check, "doubt")}
    assert text in findings[0].text


def test_a_function_that_tests_call_may_be_public():
    before = {"lib.py": LIB, "test_lib.py": "from lib import cut"}
    patch = {"lib.py": LIB.replace("cut(plain + title, width=width)", "plain")}

    assert not read(before, patch)


def test_a_keyword_that_a_library_dropped_may_leave_a_parameter_unread():
    lib = "import json\ndef load(text, encoding):\n    return json.loads(text, encoding=encoding)\n"

    assert not read({"lib.py": lib}, {"lib.py": lib.replace(", encoding=encoding", "")})
