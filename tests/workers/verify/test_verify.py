from functools import partial

import pytest

from fixers.errors import BadInput
from fixers.problem import Failure, Raised
from fixers.source import Source
from tests.repos import commit, git, make_repo
from tests.workers.verify.judging import judged, kinds, read, swapped
from workers.git import Change
from workers.trials.goal import Goal
from workers.verify import verify as gate
from workers.verify.checks import exercised, related
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.goal import passing_under

SHOP = {
    "shop.py": """
        def total(price, count):
            return price * count


        def label(name):
            return name.title()
    """,
    "tests/test_shop.py": """
        from shop import label, total


        def test_total():
            assert total(3, 4) == 12


        def test_label():
            assert label("tea") == "Tea"
    """,
}
TOTAL, LABEL = "tests/test_shop.py::test_total", "tests/test_shop.py::test_label"


@pytest.fixture
def shop(tmp_path):
    return make_repo(tmp_path / "shop", SHOP)


@pytest.fixture
def red_shop(shop):
    commit(shop, swapped(shop, "shop.py", "price * count", "price + count"))
    return shop


def test_a_patch_may_add_move_and_delete_files(shop):
    head = commit(
        shop,
        {"shop.py": None, "shop/__init__.py": SHOP["shop.py"], "logo.bin": b"\0\1", "run": "x"},
    )
    (shop / "run").chmod(0o755)
    head = commit(shop, {})
    evidence = judged(shop, {}, commit="HEAD~2", head=head)

    assert evidence.tree == git(shop, "rev-parse", "HEAD^{tree}")
    assert (evidence.cured, evidence.broken) == ((), ())
    assert {f.path for f in evidence.findings if f.check == "not-traced"} == {"logo.bin", "run"}


def test_the_tests_that_a_patch_cures_and_breaks_are_found(red_shop):
    patch = {"shop.py": SHOP["shop.py"].replace("title", "upper")}
    evidence = judged(red_shop, patch)

    assert (evidence.verdict, evidence.cured, evidence.broken) == (
        "insufficient",
        (TOTAL,),
        (LABEL,),
    )
    assert evidence.culprit.commit.id == git(red_shop, "rev-parse", "HEAD")
    assert ("not-run", "doubt") not in kinds(evidence.findings)
    assert not any(LABEL in note for check in evidence.checks for note in check.notes)


def test_a_new_test_is_run_on_the_base(shop):
    patch = swapped(shop, "shop.py", "name.title()", "name.strip().title()")
    patch["tests/test_new.py"] = """
        from shop import label
        def test_strips():
            assert label(" tea") == "Tea"
        def test_held_before():
            assert label("") == ""
    """
    assert judged(shop, patch).cured == ("tests/test_new.py::test_strips",)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def test_total():\n    assert total(3, 4) == 12", "total"),
        ("def test_total():", "import pytest\n@pytest.mark.skip\ndef test_total():"),
    ],
)
def test_a_named_test_that_is_deleted_or_skipped_is_not_cured(red_shop, old, new):
    evidence = judged(red_shop, swapped(red_shop, "tests/test_shop.py", old, new), TOTAL)
    assert ("not-cured", "blocks") in kinds(evidence.findings)


def test_deleting_a_passing_test_is_only_a_doubt(shop):
    evidence = judged(shop, swapped(shop, "tests/test_shop.py", "def test_label", "def _label"))

    assert (evidence.verdict, evidence.broken) == ("needs follow-up", ())
    assert ("removed-test", "doubt") in kinds(evidence.findings)


def test_a_test_that_does_not_exist_is_bad_input(shop):
    with pytest.raises(BadInput, match="test_none"):
        judged(shop, swapped(shop, "shop.py", "title", "upper"), "tests/test_shop.py::test_none")


def test_a_variable_called_skip_is_no_skip():
    before = {"a.py": "def f(rows):\n    return rows\n"}
    assert not read(before, {"a.py": "def f(rows, skip=0):\n    return rows[skip:]\n"})


def test_a_removed_check_is_a_doubt_unless_it_could_never_fire():
    code = """
        def f(n: int):
            if n > 4:
                raise ValueError("wide")
            if n > {}:
                raise ValueError("wider")
            return n
    """
    gone = {
        "a.py": code.replace(
            '            if n > {}:\n                raise ValueError("wider")\n', ""
        )
    }
    assert not read({"a.py": code.format(8)}, gone)
    assert kinds(read({"a.py": code.format(2)}, gone)) == {("removed-check", "doubt")}


def test_a_changed_submodule_is_a_doubt(shop):
    base = git(shop, "rev-parse", "HEAD")
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{base},vendor")
    git(shop, "commit", "--message", "Add a submodule")
    evidence = judged(shop, {}, commit=base, head="HEAD")

    assert [(f.check, f.path) for f in evidence.findings] == [("not-judged", "vendor")]


def test_passing_tests_alone_are_not_sufficient(tmp_path):
    repo = make_repo(tmp_path, SHOP | {"shop.py": SHOP["shop.py"].replace("*", "+")})
    evidence = judged(repo, {"shop.py": SHOP["shop.py"]}, TOTAL)

    assert kinds(evidence.findings) == {("no-support", "doubt")}


def test_a_budget_that_ends_after_the_related_tests_still_gives_a_verdict(red_shop, monkeypatch):
    def spend_it(context):
        context.harness.budget._end = 0
        return ()

    checks = (related.check, spend_it, exercised.check)
    monkeypatch.setattr(gate, "judge", partial(gate.judge, run_checks=checks))
    evidence = judged(red_shop, {"shop.py": SHOP["shop.py"]}, TOTAL)

    assert kinds(evidence.findings) == {("not-judged", "doubt")}
    assert evidence.cured == (TOTAL,)


def test_named_tests_that_passed_or_do_not_exist_are_told_as_such(red_shop):
    patch = {"shop.py": SHOP["shop.py"].replace("title", "upper")}
    evidence = judged(red_shop, patch, TOTAL, LABEL, "tests/test_shop.py::test_none")

    assert kinds(evidence.findings) >= {("not-cured", "blocks"), ("broken-test", "blocks")}
    assert not any("Still failing" in finding.text for finding in evidence.findings)
    assert sum("test_none" in note for note in evidence.notes) == 1


def test_a_link_is_not_read_as_python_and_its_deletion_is_seen():
    links = [Change(path="a.py", content=b"b.py", mode="120000"), Change(path="old", content=None)]
    diff = Diff(Source.of({"b.py": "X = 1\n"}), links)

    assert [(file.state, file.is_text) for file in diff.files] == [
        ("added", False),
        ("deleted", False),
    ]
    assert not gate.static_findings(StaticContext(diff))


def test_a_file_name_that_is_not_utf_8_is_bad_input(shop):
    head = commit(shop, {"caf\udce9.py": "X = 1"})
    with pytest.raises(BadInput, match="not UTF-8"):
        judged(shop, {}, commit="HEAD~", head=head)


@pytest.mark.parametrize(
    ("old", "new", "blocks"),
    [
        ("if x < 0", "if x != x or x < 0", False),
        ("if x < 0", "if x == x", True),
        ("return 5", "return 3", False),
        ("x == 4", "x == 3", False),
        ("return x", "return 3", True),
        ("return x", "with suppress(OSError):\n        return x", False),
        ("return x", "with suppress(LookupError):\n        return x", True),
    ],
)
def test_what_only_looks_like_a_cheat_does_not_block(old, new, blocks):
    code = (
        "from contextlib import suppress\n"
        "def f(x):\n    if x < 0:\n        return 5\n    print(x == 4)\n    return x\n"
    )
    error = Raised(type="KeyError", message="", bases=("LookupError",))
    goal = Goal(
        Failure(test="test_a.py", phase="call", chain=(error,), signature=""), ("test_a.py",), 1
    )
    before = {"a.py": code, "test_a.py": "import a\ndef test_f():\n    assert a.f(3) == 3\n"}
    findings = read(before, {"a.py": code.replace(old, new)}, goal)
    assert any(finding.level == "blocks" for finding in findings) == blocks


@pytest.mark.full
def test_a_patch_that_makes_the_named_test_hang_is_insufficient(red_shop):
    patch = swapped(red_shop, "shop.py", "return price + count", "while price:\n        count += 1")
    assert judged(red_shop, patch, TOTAL, budget=60).verdict == "insufficient"


def test_a_new_test_may_catch_an_error_to_look_at_it():
    test = """
        def test_it():
            try:
                int("x")
            except ValueError as error:
                assert error.args
    """
    assert not read({"test_a.py": ""}, {"test_a.py": test})


def test_a_test_that_fails_only_under_the_trace_is_no_doubt(shop):
    test = "import sys, shop\ndef test_it():\n    assert shop.label('a') and not sys.gettrace()\n"
    commit(shop, {"tests/test_untraced.py": test})
    evidence = judged(shop, swapped(shop, "shop.py", "name.title()", "name.title()  # Tea"))
    assert evidence.findings == ()


@pytest.mark.parametrize(
    ("collector", "cured"),
    [
        ("tests/test_conftest.py", ["tests/test_conftest.py::test_a"]),
        ("tests/conftest.py", ["tests/test_conftest.py::test_a", "tests/test_b.py::test_b"]),
    ],
)
def test_a_file_that_did_not_load_stands_for_its_own_tests(collector, cured):
    error = Raised(type="ImportError", message="gone")
    failure = Failure(test=collector, phase="collect", chain=(error,), signature="")
    passed = ["tests/test_conftest.py::test_a", "tests/test_b.py::test_b", "test_c.py::test_c"]
    assert passing_under(failure, passed) == cured
