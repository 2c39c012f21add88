"""What must hold of any waiver file."""

from hypothesis import given
from hypothesis import strategies as st

from bot.waivers.new_lines import LineWriter
from fixers.node_ids import holds
from fixers.source import Source
from workers.waivers.file import WaiverFile

PIECES = [
    *("t.py::a", "d/t.py", "[1]", "[", "]", " SKIP", " XFAIL", " TIMEOUT (5)", " (bug 7)", "("),
    *("full:H100/", " # ", " -k ", '"', " ", "\t", "é", "€", "\n", "\r\n", "\r", "t.py::b SKIP\n"),
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=25).map("".join)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
NAMES = ["d", "d/t.py", "d/t.py::A", "d/t.py::A::b", "d/t.py::A::b[x/y]", "d/t.py::A::bc", "d/u.py"]


@given(text=TEXTS, encoding=ENCODINGS, gone=st.sets(st.integers(1, 6)))
def test_removing_lines_leaves_every_other_byte(text, encoding, gone):
    file = WaiverFile("waives.txt", text.encode(encoding))
    kept = [line for n, line in enumerate(text.splitlines(keepends=True), 1) if n not in gone]
    assert file.without(gone) == "".join(kept).encode(encoding)


@given(text=TEXTS)
def test_each_line_is_a_waiver_a_flaw_a_comment_or_blank(text):
    file = WaiverFile("waives.txt", text.encode())
    read = sorted((item.line, item.text) for item in (*file.waivers, *file.flaws))
    lines = enumerate(text.splitlines(), 1)
    assert read == [(n, line) for n, line in lines if line.strip()[:1] not in ("", "#")]


@given(text=TEXTS, encoding=ENCODINGS, parameters=st.text("a []()#'\"-:/,é", max_size=6))
def test_a_new_line_is_read_back_and_the_old_ones_stay(text, encoding, parameters):
    file, test = WaiverFile("waives.txt", text.encode(encoding)), f"n.py::test[{parameters}]"
    line = LineWriter(file).line(test, "H100", "12", None)
    if line is None:
        assert set(parameters) & set("[]#")
        return
    after = WaiverFile("waives.txt", file.extended([line]))
    (new,) = after.of_bug("12")
    assert (new.targets, new.platform) == ((test,), "H100")
    assert after.without([new.line]).startswith(file.data)


@given(waived=st.lists(st.sampled_from(NAMES)), test=st.sampled_from(NAMES))
def test_the_index_finds_the_waivers_that_hold_a_test(waived, test):
    data = "".join(f"{name} SKIP\n" for name in waived).encode()
    file = WaiverFile("waives.txt", data, Source.of({"d/t.py": "", "d/u.py": ""}))
    assert [w.test for w in file.covering(test)] == [name for name in waived if holds(name, test)]
