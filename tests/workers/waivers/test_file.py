import codecs

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fixers.errors import BadInput
from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.retest.platforms import is_platform_of
from workers.waivers.bugs import bug_id, cited_bugs
from workers.waivers.file import WaiverFile


def read(text):
    return WaiverFile("waives.txt", text.encode())


def find(files, **options):
    return WaiverFile.find(Source.of(files), WaiverOptions(**options))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a.py::t SKIP", ("a.py::t", None, "SKIP", None, None)),
        ("a.py::t XFAIL (https://bugs/12)", ("a.py::t", None, "XFAIL", "https://bugs/12", "12")),
        ("  a.py::t\tunstable(slow) ", ("a.py::t", None, "UNSTABLE", "slow", None)),
        ("a.py::t TIMEOUT (90)", ("a.py::t", None, "TIMEOUT", "90", None)),
        ("a.py::t TIMEOUT (90) SKIP (#4)", ("a.py::t", None, "SKIP", "#4", "4")),
        ("full:H20-3e/d/a.py SKIP (no arm)", ("d/a.py", "H20-3e", "SKIP", "no arm", None)),
        ("full:sm90/a.py::C::t SKIP", ("a.py::C::t", "sm90", "SKIP", None, None)),
        ("a.py::t[x/y-n:1,2+3=4] SKIP", ("a.py::t[x/y-n:1,2+3=4]", None, "SKIP", None, None)),
        ("a.py::t[a SKIP [1, 2]] SKIP", ("a.py::t[a SKIP [1, 2]]", None, "SKIP", None, None)),
        ("a.py::t SKIP # (https://bugs/7)", ("a.py::t", None, "SKIP", None, "7")),
        (
            "a.py::t SKIP (SKIP it (it's big))",
            ("a.py::t", None, "SKIP", "SKIP it (it's big)", None),
        ),
        ('u/a.py -m "not (p or q)"  SKIP', ('u/a.py -m "not (p or q)"', None, "SKIP", None, None)),
        ("u/a.py u/b u/c.py SKIP", ("u/a.py u/b u/c.py", None, "SKIP", None, None)),
        ("a.py::t SKIP ({{ 7 * 7 }})", ("a.py::t", None, "SKIP", "{{ 7 * 7 }}", None)),
    ],
)
def test_reads_each_form(line, expected):
    (waiver,) = read(line).waivers
    assert (waiver.test, waiver.platform, waiver.action, waiver.reason, waiver.bug) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a.py::t", "no marker"),
        ("a.py::t # SKIP", "no marker"),
        ("a.py::t SKIPP (x)", "'SKIPP' is no path and no marker"),
        ("a.py::t SKIP (open", "closed parentheses"),
        ("a.py::t SKIP because", "closed parentheses"),
        ("a.py::t[open SKIP", "not closed"),
        ("(https://bugs/1)", "wrapped"),
        ("SKIP (https://bugs/1)", "wrapped"),
        ("full:H100/ SKIP", "names no test"),
        ("a.py::t TIMEOUT (long)", "minutes"),
        ("a.py -p evil SKIP", "only -k and -m"),
        ("a.py -k @options.txt SKIP", "need an expression"),
        ("a.py -k SKIP", "need an expression"),
        ("@options.txt SKIP", "not a test id"),
        ("../a.py SKIP", "not a test id"),
        ("/etc/a.py SKIP", "not a test id"),
        ("<<<<<<< HEAD", "not a test id"),
        pytest.param("a" * 20_000, "longer than", id="long"),
    ],
)
def test_reports_a_line_that_it_cannot_read(line, cause):
    file = read(f"# note\n\n{line}\nb.py SKIP\n")
    (flaw,) = file.flaws
    assert flaw.line == 3
    assert cause in flaw.why
    assert [waiver.line for waiver in file.waivers] == [4]


def test_smart_quotes_and_backslashes_name_the_same_tests():
    (waiver,) = read("u\\a.py -k \u201cnot big\u201d\u00a0SKIP").waivers
    assert (waiver.targets, waiver.args) == (("u/a.py",), ("-k", "not big"))


@pytest.mark.parametrize(
    ("text", "bugs"),
    [
        ("https://tracker.example/bug/51 and https://ourbugs/52", ("51", "52")),
        ("https://bugs.example.com/123, not https://bugs.example.com/2024/05/news", ("123",)),
        ("https://forge.example/o/r/issues/9#issuecomment-3", ("9",)),
        ("https://jira.example/browse/CORE-7", ("CORE-7",)),
        ("https://zilla.example/show_bug.cgi?id=88", ("88",)),
        ("see CORE-7, #8, Bug 9", ("CORE-7", "8", "9")),
        ("https://chat.example/archives/C05/p1704", ()),
        ("needs UTF-8, CUDA-12 and SM >= 100 at commit f9a0", ()),
        ("a bug in version 3.12; debug 2 ranks; issue 2.1", ()),
    ],
)
def test_finds_cited_bugs(text, bugs):
    assert cited_bugs(text) == bugs


@pytest.mark.parametrize("spelling", ["51", "#51", " https://other.example/bug/51/ ", "bug 51"])
def test_a_bug_is_found_however_it_is_written(spelling):
    file = read("a.py SKIP (https://bugs/51)\nb.py SKIP (https://bugs/510)\n")
    assert [waiver.line for waiver in file.of_bug(spelling)] == [1]


def test_a_key_may_be_typed_in_lower_case():
    assert bug_id("core-7") == "CORE-7"


LINES = st.sampled_from(["a.py::t SKIP (caf\u00e9)", "# \u201cnote\u201d\f", "", "  ", "junk ("])
SAVED = st.sampled_from(
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ]
)


@given(
    st.lists(st.tuples(LINES, st.sampled_from(["\n", "\r\n"]), st.booleans())), SAVED, st.booleans()
)
def test_removing_any_lines_leaves_all_other_bytes_alone(rows, saved, unfinished):
    bom, codec = saved
    rows = [*rows, ("last.py SKIP", "", True)] if unfinished else rows
    lines = [((text + end).encode(codec), gone) for text, end, gone in rows]
    file = WaiverFile("waives.txt", bom + b"".join(raw for raw, _ in lines))
    numbers = [number for number, (_, gone) in enumerate(lines, 1) if gone]
    assert file.without(numbers) == bom + b"".join(raw for raw, gone in lines if not gone)


@given(SAVED, st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_new_lines_follow_the_encoding_and_line_ends(saved, end, finished):
    bom, codec = saved
    text = f"# caf\u00e9{end}a.py SKIP"
    file = WaiverFile("waives.txt", bom + (text + end * finished).encode(codec))
    assert file.extended(["b.py SKIP"]) == bom + f"{text}{end}b.py SKIP{end}".encode(codec)


PIECES = ["a.py", "::t", "full:", "SKIP", "TIMEOUT", "-k", "-m", "-p", *" ()[]#\"'/@-\\\t1\u201c"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=14).map("".join))
@example("\x06")
def test_no_line_crashes_the_reader_or_becomes_an_option(text):
    file = read(text)
    assert file.without([]) == file.data
    for waiver in file.waivers:
        assert set(waiver.args[::2]) <= {"-k", "-m"}
        assert not any(word.startswith(("-", "@")) for word in waiver.targets + waiver.args[1::2])


TREE = {
    "qa/e2e/test_run.py": "def test_one(): ...",
    "qa/e2e/acc/test_fp8.py": "",
    "qa/unit/ops/test_add.py": "",
    "vendor/test_run.py": "def test_other(): ...",
    "qa/lists/waives.txt": "test_run.py::test_one SKIP\n"
    'unit/ops -k "big" SKIP\n'
    "full:A10/acc/test_fp8.py::T::test_x[1] SKIP\n"
    "gone.py SKIP\n"
    "test_run.py::test_one TIMEOUT (5)\n",
}


@pytest.mark.parametrize("options", [{}, {"roots": ("qa/e2e/", "qa")}])
def test_ids_are_traced_to_the_root_with_or_without_settings(options):
    file = find(TREE, **options)
    first, second, third, fourth = map(file.selection, file.waivers[:4])
    assert first.tests == ("qa/e2e/test_run.py::test_one",)
    assert (second.tests, second.args) == (("qa/unit/ops",), ("-k", "big"))
    assert third.tests == ("qa/e2e/acc/test_fp8.py::T::test_x[1]",)
    assert (fourth.tests, fourth.missing) == ((), ("gone.py",))
    assert file.roots.shorten("qa/e2e/test_run.py::test_two") == "test_run.py::test_two"
    assert file.roots.shorten("qa/unit/ops/test_add.py::t") == "unit/ops/test_add.py::t"


def test_covering_goes_by_function_and_folder_unless_ids_must_be_exact():
    def lines(node_id, **options):
        return [waiver.line for waiver in find(TREE, **options).covering(node_id)]

    assert lines("qa/e2e/test_run.py::test_one[2]") == [1]
    assert lines("qa/e2e/test_run.py::test_one_more") == []
    assert lines("qa/unit/ops/test_add.py::test_big", exact=["qa/e2e"]) == [2]
    assert lines("qa/e2e/test_run.py::test_one[2]", exact=["qa/e2e"]) == []
    assert lines("qa/e2e/test_run.py::test_one", exact=["qa/e2e"]) == [1]


def test_a_line_for_one_platform_applies_there_alone():
    anywhere, limited = read("a.py SKIP\nfull:NVIDIA_B200/a.py SKIP").waivers
    assert anywhere.applies_to(None, is_platform_of)
    assert [limited.applies_to(gpu, is_platform_of) for gpu in ("b200", "GB200", None)] == [
        True,
        False,
        False,
    ]


def test_the_file_is_optional_unless_the_settings_name_it():
    assert find({"a.py": ""}) is None
    with pytest.raises(BadInput, match=r"off\.txt is not committed"):
        find({"a.py": ""}, file="off.txt")
