import pytest

from bot.settings.repository import RepositorySettings
from bot.tickets.prose import ticket_from_text
from bot.tickets.request import repair_request

NODE = "tests/test_cart.py::test_total"


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (f"FAILED {NODE} - ValueError: no", [NODE]),
        (f"FAILED {NODE}[a - b] - ValueError: no [3]", [f"{NODE}[a - b]"]),
        (f"FAILED {NODE}[x/y:1,2+=[3]]", [f"{NODE}[x/y:1,2+=[3]]"]),
        (f"FAILED {NODE}[two\nwords] - ValueError", [f"{NODE}[two words]"]),
        (f"FAILED\n{NODE}", [NODE]),
        (f"failed {NODE}", [NODE]),
        (f"[gw1] [ 50%] FAILED {NODE}\n[gw0] [100%] PASSED {NODE}_too", [NODE]),
        (
            f"{NODE}[a] PASSED\n{NODE}[b] FAILED [ 9%]\n{NODE}[c] ERROR",
            [f"{NODE}[b]", f"{NODE}[c]"],
        ),
        (f"{NODE}[a] PASSED\nFAILED {NODE}[b]", [f"{NODE}[b]"]),
        (f"{NODE}[a] FAILED\n{NODE}[b] PASSED\nFAILED {NODE}[a] - assert 0", [f"{NODE}[a]"]),
        ("\x1b[31mFAILED\x1b[0m tests/test_cart.py::\x1b[1mtest_total\x1b[0m", [NODE]),
        ("[31mFAILED[0m tests/test_cart.py::[1mtest_total[0m", [NODE]),
        (f"unit\tRun tests\t2026-01-02T03:04:05.1234567Z {NODE} FAILED", [NODE]),
        (f"03:04:05  {NODE} FAILED", [NODE]),
        (f"runner-1  | {NODE} FAILED\nrunner-1  | {NODE}_too PASSED", [NODE]),
        (r"FAILED tests\test_cart.py::test_total", [NODE]),
        ("FAILED tests/my shop/test_café.py::test_a", ["tests/my shop/test_café.py::test_a"]),
        ("___ ERROR collecting tests/test_cart.py ___", ["tests/test_cart.py"]),
        (f"ERROR server.py - port in use\nSee {NODE}.", [NODE]),
        (
            "FAIL: test_total (tests.test_cart.Cart.test_total)",
            ["tests/test_cart.py::Cart::test_total"],
        ),
        ("______ TestCart.test_total[1.5] ______", ["TestCart::test_total[1.5]"]),
        (f"See `{NODE}`, and ({NODE}_too).", [NODE, f"{NODE}_too"]),
        (f"| test | **{NODE}** |", [NODE]),
        (r"See tests/test\_cart.py::test\_total", [NODE]),
        (f"pytest -x \\\n  --deselect {NODE}_too \\\n  {NODE}", [NODE]),
        ("pytest -q --ignore tests/test_slow.py tests/test_cart.py", ["tests/test_cart.py"]),
        ("$ python -m pytest tests/unit -q | tee out.py", ["tests/unit"]),
        ("pytest tests/test_cart.py -k test_total", [NODE]),
        ("test_total in tests/test_cart.py fails.", [NODE]),
        ("The bug: test_total[eur] fails", ["test_total[eur]"]),
        ("TestCart.test_total fails", ["TestCart::test_total"]),
        ("tests.test_cart.TestCart.test_total fails", ["tests/test_cart.py::TestCart::test_total"]),
        ("All of tests/test_cart.py is red.", ["tests/test_cart.py"]),
        ("tests/test_cart.py:12: in test_total\n    total(test_data)", [NODE]),
        ('  File "/ci/tests/test_cart.py", line 3, in <module>', ["/ci/tests/test_cart.py"]),
        ("ImportError while loading conftest '/ci/tests/conftest.py'.", ["/ci/tests/conftest.py"]),
        ("FAILED -p/test_a.py::test_b", []),
        ("pytest -p evil --rootdir tests", []),
        ("It is slow with pytest since the latest release.", []),
    ],
)
def test_tests(text, tests):
    assert list(ticket_from_text(text).tests) == tests


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"FAILED {NODE} - shop.errors.NoStock: 3 left", "NoStock: 3 left"),
        (f"FAILED {NODE} - KeyError: 'the start of...", "KeyError: 'the start of"),
        (
            f"E   KeyError: 'a long key'\nFAILED {NODE} - KeyError: 'a l...",
            "KeyError: 'a long key'",
        ),
        (f"E   KeyError: 'a'\nFAILED {NODE} - Ke...", "KeyError: 'a'"),
        (f"FAILED {NODE} - assert 1 == 2", "AssertionError: assert 1 == 2"),
        (f"FAILED {NODE} - Failed: Timeout >30.0s", None),
        (f"= test session starts =\nOSError: retrying\n{NODE} FAILED", None),
        (
            f"__ test_other __\nE   OSError: a\n__ test_total __\nE   KeyError: b\nFAILED {NODE}",
            "KeyError: b",
        ),
        ('Traceback:\n  File "a.py", line 1, in f\n    f()\n    ^^^\nNoStock: 3', "NoStock: 3"),
        ("It says\n\n    TypeError: no such field\n", "TypeError: no such field"),
        ("It says \u201cTypeError: no \u2018x\u2019\u201d, sadly.", "TypeError: no 'x'"),
        ("It says 'KeyError: 'x'' again", "KeyError"),
        ("It dies with TypeError: no field when I run it.", "TypeError"),
        ("We should raise a ValueError here.", None),
        ("Expected: `ValueError: bad size`\nActual: `KeyError: 3`", "KeyError: 3"),
        ("It should raise `ValueError: bad size`, but returns None.", None),
        ("Error: Process completed with exit code 1.", None),
        ("a.py:3: DeprecationWarning: old\nNote: see above", None),
    ],
)
def test_error(text, error):
    assert ticket_from_text(text).error == error


@pytest.mark.parametrize(
    ("text", "id", "url"),
    [
        ("# [https://bugs/4411] Crash", "4411", "https://bugs/4411"),
        ("Crash\n\nhttps://t.example.com/bug/4411.", "4411", "https://t.example.com/bug/4411"),
        ("[acmebugs/4411] Crash", "4411", None),
        ("Crash\n\n**Bug ID:** 4411", "4411", None),
        ("Crash\n\n| Ticket | shop-12 |", "SHOP-12", None),
        (
            "SHOP-12: crash\nhttps://j.example.com/browse/SHOP-12",
            "SHOP-12",
            "https://j.example.com/browse/SHOP-12",
        ),
        ("Issue #7: crash", "7", None),
        ("UTF-8 names and SHA-256 sums break", None, None),
        ("Review of #88\n\nLike SHOP-12 and https://h.example.com/o/r/issues/3", None, None),
        ("AES-256 keys are refused\n\nBug 77", "77", None),
        ("Bug: ABC-9 keys are refused\n\nBug 77", "77", None),
        ("ABC-9: keys are refused\n\n**Bug:** 77", "77", None),
        ("ABC-9 keys are refused\n\nSee https://bugs/77", "77", "https://bugs/77"),
        ("Bug: 500 errors on CVE-2024-1234\n\nTicket: SHOP-12", "SHOP-12", None),
        ("Bug 7 on H100\n\nTicket: SHOP-12", "7", None),
        ("SHOP-12: crash\n\nBug 4411 was like it.", "SHOP-12", None),
        ("SHOP-12 crashes\n\nid: 3", "SHOP-12", None),
        ("Crash\n\nkey = 5", None, None),
        ("#12 3.456 collected 1 item", None, None),
        ("#1 [internal] load build definition", None, None),
        ("#12 3.12 breaks the build", "12", None),
        ("Crash\n\nDEBUG 1234 starting", None, None),
    ],
)
def test_bug(text, id, url):
    ticket = ticket_from_text(text)
    assert (ticket.id, ticket.url) == (id, url)


@pytest.mark.parametrize(
    ("text", "gpu"),
    [
        ("[8xH200] dies", "H200"),
        ("Stage DGX_B200-4_GPUs-1", "B200"),
        ("on h100_pcie", "H100"),
        ("Passes on A100.\nGPU: L40S", "L40S"),
        ("Passes on A100, fails on H100.", "H100"),
        ("needs SM_90", "sm90"),
        ("see a.py#L4 in commit ab200c1", None),
        ("FAILED tests/test_a.py::test_b[t4-l4] - KeyError: 'a10'", None),
    ],
)
def test_gpu(text, gpu):
    assert ticket_from_text(text).gpu == gpu


@pytest.mark.parametrize(
    ("text", "commit", "branch"),
    [
        ("**Commit:** `3F2A9C1`\n**Target branch:** `release/1.2`", "3f2a9c1", "release/1.2"),
        ("Checking out Revision " + "ab1" * 13 + "c (main)", "ab1" * 13 + "c", None),
        ("commit 1234567", "1234567", None),
        ("Seen on 20260102, object at 0x7f3a9c1d, on defaced", None, None),
        ("Branch: --upload-pack=x", None, None),
    ],
)
def test_commit_and_branch(text, commit, branch):
    ticket = ticket_from_text(text)
    assert (ticket.commit, ticket.branch) == (commit, branch)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("`shop/cart.py:12`: needless.", ("shop/cart.py", 12, None)),
        ("Line 12 of shop/cart.py is dead code", ("shop/cart.py", 12, None)),
        ("shop/cart.py (around line 12): `n > 0` always holds", ("shop/cart.py", 12, "n > 0")),
        ("https://h.example.com/o/r/blob/main/shop/cart.py#L12", ("shop/cart.py", 12, None)),
        ("In `total()`:\n\n```py\nassert items\n```", (None, None, "assert items")),
        (
            "cart.py:3 is redundant, and test_total in tests/test_cart.py covers it.",
            ("cart.py", 3, None),
        ),
        (
            "tests/test_cart.py covers it, but the check in cart.py is redundant.",
            ("cart.py", None, None),
        ),
        (
            "cart.py:3 never fires:\n```\nraise ValueError('TypeError: x')\n```\nSee test_total.",
            ("cart.py", 3, "raise ValueError('TypeError: x')"),
        ),
    ],
)
def test_review_feedback_is_a_remark(text, place):
    ticket = ticket_from_text(text)
    assert (ticket.remark.path, ticket.remark.line, ticket.remark.quote) == place
    assert (ticket.tests, ticket.remark.text) == ((), text)


@pytest.mark.parametrize(
    "text",
    ["test_total fails since the redundant check went.", "Redundant rows, as test_total shows."],
)
def test_a_failing_test_outweighs_review_words(text):
    ticket = ticket_from_text(text)
    assert (ticket.tests, ticket.remark) == (("test_total",), None)


def test_a_mail_is_titled_by_its_subject():
    assert ticket_from_text("From: qa\nSubject: Totals are off\n\nHi").title == "Totals are off"


def test_a_failure_in_the_middle_of_a_long_log_is_found():
    noise = "[03:04:05] a line of build output\r\n" * 30_000
    ticket = ticket_from_text(f"{noise}[03:04:05] {NODE} FAILED\nE   KeyError: 1\n{noise}")
    assert "03:04" not in ticket.text
    assert (ticket.tests, ticket.error) == ((NODE,), "KeyError: 1")
    assert len(ticket.text) < len(noise) / 3


@pytest.mark.parametrize(
    ("commands", "test"),
    [
        ("+ cd tests\n+ cd unit\n+ pytest", "tests/unit/cart/test_a.py::test_b[x/../y]"),
        ("cd tests && pytest -q", "tests/cart/test_a.py::test_b[x/../y]"),
        ("+ cd build\n+ cd ..\n+ pytest", "cart/test_a.py::test_b[x/../y]"),
        ("+ pytest\n+ cd reports", "cart/test_a.py::test_b[x/../y]"),
    ],
)
def test_the_request_follows_cd(commands, test):
    ticket = ticket_from_text(f"{commands}\nFAILED cart/test_a.py::test_b[x/../y]")
    assert repair_request(ticket, RepositorySettings(), repo=".").tests == (test,)


QUOTING_CODE = """\
=================== test session starts ===================
test_a.py::test_old SKIPPED (https://example.com/bugs/5550001)
======================== FAILURES =========================
_________________________ test_a __________________________

base = 10

    def test_a(base):
        # Issue#426, since commit 1a2b3c4d
        size = 2 if "A100" in name() else 1
>       assert size == base
E       assert 1 == 10

test_a.py:6: AssertionError
"""
ENDING = """\
------------------ Captured stdout call -------------------
Running on H100
================= short test summary info =================
FAILED test_a.py::test_a - assert 1 == 10
=============== 1 failed, 1 skipped in 0.1s ===============
"""


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (ENDING, (None, "H100", None)),
        (f"{ENDING}\nBug 77\nBranch: main\n", ("77", "H100", "main")),
        ("", (None, None, None)),
        ("\nBug 77\nGPU: B200\n", ("77", "B200", None)),
    ],
)
def test_code_that_pytest_quotes_gives_no_bug_gpu_branch_or_commit(after, expected):
    ticket = ticket_from_text(QUOTING_CODE + after)
    assert (ticket.id, ticket.gpu, ticket.branch, ticket.commit) == (*expected, None)
