from textwrap import dedent

import pytest

from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.waivers.inventory import Inventory
from workers.waivers.marks import find_marks

PATH = "tests/test_a.py"


def inventory(code):
    return Inventory(Source.of({PATH: dedent(code)}), WaiverOptions())


@pytest.mark.parametrize(
    ("mark", "action"),
    [
        ('@pytest.mark.skip(reason="https://bugs/5")', "SKIP"),
        ('@mark.skip("#5")  # for now', "SKIP"),
        ('@pytest.mark.xfail(\n    reason="bug 5",\n    strict=True,\n)', "XFAIL"),
        ('@pytest.mark.skipif(True, reason="bug 5")', "SKIP"),
        ('@unittest.skip("bug 5")', "SKIP"),
    ],
)
def test_a_decorator_that_cites_a_bug_goes_with_its_lines_alone(mark, action):
    rest = "@other\r\ndef test_x():\r\n    pass\r\n"
    found = inventory(f"# top\n{mark}\n".replace("\n", "\r\n") + rest)
    (waiver,) = found.waivers
    assert (waiver.test, waiver.action, waiver.bug) == (f"{PATH}::test_x", action, "5")
    assert found.without([waiver]) == {PATH: f"# top\r\n{rest}".encode()}


@pytest.mark.parametrize(
    "mark",
    [
        'pytest.mark.skip(reason="too slow")',
        "pytest.mark.skip",
        'pytest.mark.skipif(gpus() < 8, reason="https://bugs/5")',
        'pytest.mark.skipif("sys.version_info < (3, 12)", reason="bug 5")',
        'pytest.mark.xfail(condition=on_arm, reason="bug 5")',
        'pytest.mark.xfail(on_arm, reason="bug 5")',
        'unittest.skipIf(old, "bug 5")',
        'unittest.skipUnless(True, "bug 5")',
    ],
)
def test_conditional_marks_and_those_with_no_bug_are_no_waivers(mark):
    found = inventory(f"@{mark}\ndef test_x(): pass  # bug 6\n")
    assert (found.waivers, [left.test for left in found.left]) == ([], [f"{PATH}::test_x"])


@pytest.mark.parametrize(
    ("top", "mark"),
    [
        ('broken = pytest.mark.skip(reason="bug 5")', "@broken"),
        ("broken = pytest.mark.xfail  # bug 5", "@broken"),
        ("from marks import known_bug", "@known_bug"),
        ("from pytest import mark as m", '@m.skip("bug 5")'),
        ("off = pytest.mark.skip", '@off(reason="bug 5")'),
        ('WHY = "bug 5"', "@pytest.mark.skip(reason=WHY)"),
        ("", "@pytest.mark.skip  # https://bugs/5"),
        ("", '# Fails since the rewrite,\n# see #5.\n@pytest.mark.xfail(reason="broken")'),
    ],
)
def test_a_bug_is_found_through_aliases_and_in_comments(top, mark):
    shared = 'import pytest\nknown_bug = pytest.mark.skip("bug 5")\n'
    files = {PATH: f"{top}\n\n{mark}\ndef test_x(): pass\n", "tests/marks.py": shared}
    found = Inventory(Source.of(files), WaiverOptions())
    (waiver,) = found.waivers
    assert (waiver.bug, found.left) == ("5", [])
    assert found.without([waiver]) == {PATH: f"{top}\n\ndef test_x(): pass\n".encode()}


@pytest.mark.parametrize(
    "mark",
    [
        '@pytest.mark.skipif("sys.maxsize < 2**32")  # bug 5',
        '# Regression test for #5.\n@pytest.mark.skip("too slow")',
    ],
)
def test_a_comment_makes_no_waiver_of_a_mark_with_another_purpose(mark):
    found = inventory(f"{mark}\ndef test_x(): pass\n")
    assert (found.waivers, len(found.left)) == ([], 1)


def test_a_shared_table_of_parameters_is_one_waiver_of_all_its_tests():
    found = inventory("""
        CASES = [pytest.param(1, marks=[pytest.mark.slow, pytest.mark.skip("bug 1")], id="a")]
        UNUSED = [pytest.param(2, marks=pytest.mark.skip("bug 2"))]
        @pytest.mark.parametrize("n", CASES)
        def test_x(n): pass
        @pytest.mark.parametrize("n", CASES)
        def test_y(n): pass
    """)
    (waiver,) = found.waivers
    assert found.selection(waiver).tests == (f"{PATH}::test_x", f"{PATH}::test_y")
    assert 'marks=[pytest.mark.slow], id="a"' in found.without([waiver])[PATH].decode()
    assert [left.line for left in found.left] == [3]


def test_marks_on_modules_classes_and_in_bodies_name_their_tests():
    found = inventory("""
        pytestmark = [
            pytest.mark.slow,
            pytest.mark.skip("bug 1"),
        ]
        @pytest.mark.skip("bug 2")
        class TestA:
            def test_x(self):
                pytest.skip("bug 3")
                assert work()
            def test_y(self):
                if on_arm:
                    pytest.skip("bug 4")
                assert work()
            def test_unwritten(self):
                pytest.skip("bug 5")
    """)
    names = [waiver.test.removeprefix(PATH) for waiver in found.waivers]
    assert names == ["", "::TestA", "::TestA::test_x"]
    assert [waiver.bug for waiver in found.covering(f"{PATH}::TestA::test_y")] == ["1", "2"]
    for files in (found.lifted(), found.without(found.waivers)):
        compile(files[PATH], PATH, "exec")
        assert inventory(files[PATH].decode()).waivers == []


def test_a_mark_on_one_parameter_can_be_selected_and_removed():
    found = inventory("""
        @pytest.mark.parametrize("n", [
            pytest.param(1, marks=pytest.mark.skip("bug 1")),
            pytest.param(
                2,
                marks=[pytest.mark.xfail(reason="bug 2")],
            ),
        ])
        def test_x(n): pass
    """)
    inline, apart = found.waivers
    assert "    pytest.param(1),\n" in found.without([inline])[PATH].decode()
    assert found.selection(inline).args == ("-m", "filterwarnings")
    tagged = found.tagged(inline)[PATH].decode()
    assert "param(1, marks=pytest.mark.filterwarnings())" in tagged
    assert "bug 2" not in tagged
    assert "        2,\n    )," in found.without([apart])[PATH].decode()


def test_a_mark_in_a_class_covers_what_subclasses_inherit():
    base = 'class TestBase:\n    @pytest.mark.skip("bug 1")\n    def test_x(self): pass\n'
    heir = "from test_a import TestBase\nclass TestHeir(TestBase): pass\n"
    found = Inventory(Source.of({PATH: base, "tests/test_b.py": heir}), WaiverOptions())
    inherited = "tests/test_b.py::TestHeir::test_x"
    (waiver,) = found.covering(inherited)
    assert found.selection(waiver).tests == (f"{PATH}::TestBase::test_x", inherited)


def test_marks_are_read_among_newer_syntax_and_a_broken_file_is_named():
    marked = 'import pytest\n\n@pytest.mark.skip  # bug 77\ndef test_a[T]():\n    f"{d["#"]}"\n'
    (mark,), (left,) = find_marks(Source.of({"test_a.py": marked, "test_b.py": f"{marked}= 1\n"}))

    assert (mark.waiver.test, mark.waiver.bug) == ("test_a.py::test_a", "77")
    assert left.path == "test_b.py"
    assert "cannot be parsed" in left.why and "line 6" in left.why


def test_marks_are_read_in_a_test_file_that_is_named_after_conftest():
    code = '@pytest.mark.skip("bug 5")\ndef test_x(): ...\n'
    found = Inventory(Source.of({"tests/test_conftest.py": code}), WaiverOptions())
    assert [waiver.test for waiver in found.waivers] == ["tests/test_conftest.py::test_x"]
