import pytest

from fixers.interface_drift.fixer import InterfaceDrift
from tests.repos import commit, make_repo
from tests.workers.repair.scripted import Scripted, repair_with

SHOP = """
    def rate(kind):
        return 2 if kind == "tea" else 3

    def total(kind, count):
        price = rate(kind)
        return price * count
"""


def test_the_culprits_line_and_the_first_changed_result_are_named(tmp_path, monkeypatch):
    test = "import shop\ndef test_it():\n    assert shop.total('tea', 5) == 10\n"
    repo = make_repo(tmp_path, {"shop.py": SHOP, "test_shop.py": test})
    changed = SHOP.replace("return 2", "return 4").replace("price * count", "count * price")
    commit(repo, {"shop.py": changed})
    commit(repo, {"shop.py": f"\n    import os\n{changed}"})
    report = repair_with(monkeypatch, repo, tests=("test_it",))

    difference = report.culprit.first_difference
    assert (difference.function, difference.before, difference.after) == ("rate", "2", "4")
    assert [(suspect.path, suspect.line) for suspect in report.suspects[:2]] == [
        ("shop.py", 4),
        ("shop.py", 8),
    ]


def test_a_condition_that_only_the_failing_test_leaves_that_way_is_suspect(tmp_path, monkeypatch):
    code = """
        def cut(text, limit=None):
            text = text.strip()
            if limit:
                text = text[:limit]
            return text
    """
    tests = "import shop\n" + "".join(
        f"def test_{n}():\n    assert shop.cut('abc', {n}) == 'abc'[:{n}]\n" for n in range(4)
    )
    repo = make_repo(tmp_path, {"shop.py": code, "test_shop.py": tests})
    report = repair_with(monkeypatch, repo, Scripted([]), tests=("test_0",))

    assert report.suspects[0].code == "if limit:"
    assert "asked: `scripted`" in report.summary


def test_the_headline_is_not_an_error_that_was_expected_or_being_handled(tmp_path, monkeypatch):
    code = """
        def parse(text):
            try:
                return int(text)
            except ValueError:
                raise Misspelt(text)
    """
    tests = """
        import pytest, shop
        def test_handled():
            shop.parse("x")
        def test_expected():
            with pytest.raises(ValueError), pytest.warns(UserWarning):
                int("x")
    """
    repo = make_repo(tmp_path, {"shop.py": code, "test_shop.py": tests})
    handled, expected = (
        repair_with(monkeypatch, repo, tests=(name,)) for name in ("test_handled", "test_expected")
    )

    assert handled.failure.headline.startswith("NameError")
    assert handled.suspects[0].code == "raise Misspelt(text)"
    assert expected.failure.headline.startswith("Failed: DID NOT WARN")


@pytest.mark.parametrize(("name", "outcome"), [("bascket", "fixed"), ("mocker", "environment")])
def test_a_missing_fixture_is_the_machines_fault_unless_it_is_misspelt(
    tmp_path, monkeypatch, name, outcome
):
    tests = f"""
        import pytest
        @pytest.fixture
        def basket():
            return [1]
        def test_it({name}):
            assert {name}
    """
    repo = make_repo(tmp_path, {"test_shop.py": tests})
    assert repair_with(monkeypatch, repo, InterfaceDrift(), tests=("test_it",)).outcome == outcome


def test_an_import_that_fails_is_suspect_and_not_what_else_was_imported(tmp_path, monkeypatch):
    test = "import shop\nfrom shop import total\ndef test_it(): ...\n"
    repo = make_repo(tmp_path, {"shop.py": "LIMIT = 1\ntotal = 2\n", "test_shop.py": test})
    commit(repo, {"shop.py": "LIMIT = 2\n"})
    report = repair_with(monkeypatch, repo, tests=("test_shop.py",))

    assert [suspect.code for suspect in report.suspects] == ["from shop import total"]
