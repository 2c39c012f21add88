from fixers.source import Source
from fixers.syntax.names import find, module_name
from workers.links import linked_files
from workers.runner.checkout.pytest_roots import RootSettings
from workers.trials.import_graph import ImportGraph
from workers.trials.selection import locate
from workers.trials.suite_files import SuiteFiles


def test_only_links_that_end_at_a_file_of_the_commit_are_followed():
    targets = {
        "pkg/a.py": "../lib/real.py",
        "pkg/b.py": "../alias/real.py",
        "alias": "lib/",
        "itself": ".",
        "up.py": "../repo/lib/real.py",
        "absolute.py": "/lib/real.py",
        "loop.py": "loop.py",
        "broken.py": "gone.py",
    }
    found = linked_files({"lib/real.py"}, targets)

    assert found == dict.fromkeys(["pkg/a.py", "pkg/b.py", "alias/real.py"], "lib/real.py")


def test_imports_lead_through_a_link_both_ways():
    files = {
        "pkg/__init__.py": b"",
        "pkg/units.py": b"def double(n): ...",
        "shared/impl.py": b"from .units import double",
        "tests/test_a.py": b"from pkg.shapes import double\ndef test_a(): ...",
    }
    source = Source(files, files.get, links={"pkg/shapes.py": "shared/impl.py"})

    assert module_name(source, "shared/impl.py") == "pkg.shapes"
    assert find(source, "pkg.shapes.double").place == "pkg/units.py:1"
    for changed in ("shared/impl.py", "pkg/units.py"):
        assert ImportGraph(source).tests_reaching([changed]) == ["tests/test_a.py"]


def test_a_linked_test_file_is_found_by_the_path_that_pytest_gives_it():
    files = {"lib.py": b"", "shared/checks.py": b"import lib\ndef test_a(): ..."}
    source = Source(files, files.get, links={"tests/test_a.py": "shared/checks.py"})

    assert locate(["test_a.py::test_a"], source) == {
        "test_a.py::test_a": ["tests/test_a.py::test_a"]
    }
    assert ImportGraph(source).tests_reaching(["lib.py"]) == ["tests/test_a.py"]
    suite = SuiteFiles(source, lambda: {".": RootSettings(root=".")})
    assert [path for path in files if suite.is_test(path)] == ["shared/checks.py"]
