"""From a remark's words to the edited text, for checks that need no run."""

from textwrap import dedent
from types import SimpleNamespace

import pytest

from fixers.analysis.remarks import points_at_code
from fixers.dead_check.fixer import DeadCheck
from fixers.problem import Remark
from fixers.source import Source

LOANS = """\
def lend(days, copies):
    if days > 30:
        raise ValueError("a loan lasts a month at most")
    if copies > 90:
        raise ValueError("too many copies")
    if days > 90:
        raise ValueError("that is a gift")
    return days * copies


def renew(days):
    if days > 90:
        raise ValueError("too late to renew")
"""
GIFT = '    if days > 90:\n        raise ValueError("that is a gift")\n'


def outcome(text, code=LOANS, **others):
    """The patched file, or the reason for declining."""
    source, declined = Source.of({"lib/loans.py": dedent(code), **others}), []
    lab = SimpleNamespace(decline=declined.append)
    for proposal in DeadCheck().propose(Remark(text=text), source, lab):
        return source.after(proposal.edits)["lib/loans.py"].text
    return declined[0]


@pytest.mark.parametrize(
    "text",
    [
        "lib/loans.py:6 is dead",
        "LIB\\Loans.py, line 7: can go",
        "/home/ci/work/lib/loans.py:6 can't happen",
        "https://forge.example/o/r/blob/main/lib/loans.py#L6 is redundant",
        "loans.py:8: the second limit on days is redundant",
        "loans.py:2: `days > 90` is implied by the limit of a month",
        "In lend, `days > 30` has already raised, so the later check on days is dead.",
        "The \u201cthat is a gift\u201d error in `lend` is never raised.",
        "Dead:\n```diff\n-    if days > 90:\n-        raise ValueError('that is a gift')\n```",
    ],
)
def test_the_check_is_found(text):
    assert outcome(text) == LOANS.replace(
        GIFT, "    # The check above already vouches for `days`.\n"
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("loans.py:4: the check on copies is redundant", "loans.py:4 stays"),
        ("loans.py:4 is redundant", "loans.py:4 stays"),
        ("In renew, `days > 90` is dead", "loans.py:12 stays"),
        ("loans.py:2: remove the limit of 30 days, people want longer loans", "loans.py:2 stays"),
        ("loans.py:6 crashes when days is a string", "does not call a check redundant"),
    ],
)
def test_no_other_check_is_removed_in_its_place(text, reason):
    assert reason in outcome(text)


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("see loans.py", True),
        ("`renew` is odd", True),
        ("see fees.py", False),
        ("it is slow", False),
    ],
)
def test_whether_a_remark_points_at_code(text, points):
    assert points_at_code(Remark(text=text), Source.of({"lib/loans.py": LOANS})) is points


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if x > 9: raise E|elif y: go()", "#|if y: go()"),
        ("if y: go()|elif x > 9: raise E|elif z: stop()", "if y: go()|#|elif z: stop()"),
        ("if y: go()|elif x > 9: raise E|go()", "if y: go()|#|go()"),
        ("if x > 9:|    raise E|else:|    go()", "#|go()"),
        ("if not x > 9:|    go()|else:|    raise E", "#|go()"),
        ("if y:|    if x > 9: raise E|go()", "#|go()"),
        ("if go():|    if x > 9: raise E", "if go():|    #|    pass"),
        ("if x > 9:|    return None|go()", "#|go()"),
        ("hint = f'{y}'|if x > 9: raise E(hint)|go()", "#|go()"),
        ("hint = go()|if x > 9: raise E(hint)|go()", "hint = go()|#|go()"),
    ],
)
def test_the_rest_of_the_statement_stays(before, after):
    def module(body):
        lines = ["if x > 5: raise E", *body.split("|")]
        return "def lend(x, y, z):\n" + "".join(f"    {line}\n" for line in lines)

    patched = outcome("In `lend`, `x > 9` is dead.", module(before))
    assert [line.partition("# ")[:2] for line in patched.splitlines()] == [
        line.replace("#", "# ").partition("# ")[:2] for line in module(after).splitlines()
    ]


def test_an_import_that_another_module_takes_from_here_stays():
    code = "from errors import Gift\n" + LOANS.replace('ValueError("that', 'Gift("that')
    user = {"desk.py": "from lib.loans import Gift\n"}
    assert "import Gift" in outcome("loans.py:7 is dead", code, **user)
    assert "Gift" not in outcome("loans.py:7 is dead", code)


def test_the_comment_credits_the_check_behind_an_assignment():
    code = """\
    def lend(days: int):
        if days > 30:
            return None
        hours = days * 24
        if hours > 720:
            raise ValueError("too long")
        return hours
    """
    comment = "# The code above already checks what `hours` is made from."
    assert comment in outcome("lib/loans.py:5 is dead", code)


@pytest.mark.parametrize(
    "text",
    [
        "We need this check, please keep it",
        "Please don't remove this check.",
        "This is not redundant: it can never be skipped.",
        "I don\u2019t think that this is dead code",
        "It looks redundant, but it must stay.",
        "Never drop this, we already tried",
        "> This check is redundant, remove it\n\nNo, we need it.",
        'Kim says "this is dead code". I disagree.',
        "Why was this check removed?",
        "Can we keep this one?",
        "Don't we need this?",
        "`drop_last` crashes here",
    ],
)
def test_a_remark_that_asks_for_no_removal(text):
    assert "does not call a check redundant" in outcome(f"loans.py:6\n{text}")


@pytest.mark.parametrize(
    "text",
    [
        "Do we still need this check?",
        "Isn't this redundant?",
        "Why keep this?",
        "No need to keep this.",
        "I don't think we need it",
        "This can never fire so remove it",
        "We need to remove this",
        "`days` stays under 31, and we need a number anyway: redundant",
        "It is never true making it dead; drop it to keep it simple",
        "This is redundant. Keep the first one, please.",
        "> This check is redundant\n\nPlease see to it.",
        "Dead code: drop it, but keep it as a comment",
        "Already covered by the limit of a month",
    ],
)
def test_a_remark_that_asks_for_removal(text):
    assert GIFT not in (edited := outcome(f"loans.py:6\n{text}"))
    assert "def lend" in edited
