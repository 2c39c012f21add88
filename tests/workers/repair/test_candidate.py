from hypothesis import given
from hypothesis import strategies as st

from fixers.source import Source
from workers.repair.candidate import Candidate

TEXT = st.text("ab\n", max_size=12)


@given(st.data(), TEXT, st.sampled_from(["\n", "\r\n"]))
def test_steps_compose_to_what_applying_them_in_turn_gives(data, text, newline):
    draft = Candidate(Source.of({"a.py": f"{text}\n".replace("\n", newline)}))
    for _ in range(data.draw(st.integers(1, 4))):
        file = draft.source["a.py"]
        cuts = sorted(data.draw(st.lists(st.integers(0, len(file.text)), max_size=6)))
        edits = list(
            dict.fromkeys(
                file.edit(a, b, data.draw(TEXT))
                for a, b in zip(cuts[::2], cuts[1::2], strict=False)
            )
        )
        expected = file.patched(edits).decode().replace("\r\n", "\n")

        draft = draft.edited(edits)

        assert draft.source["a.py"].text == expected
        assert draft.source.read("a.py").decode() == expected.replace("\n", newline)


def test_lines_are_traced_back_through_an_insertion():
    base = Source.of({"a.py": "one\ntwo\nthree\n"})
    draft = Candidate(base).edited([base["a.py"].replace_lines(2, 1, "new\nnewer\n")])

    assert [draft.base_line("a.py", line) for line in range(1, 6)] == [1, 2, 2, 2, 3]
    assert draft.lines(draft.parts[0]) == range(2, 4)
