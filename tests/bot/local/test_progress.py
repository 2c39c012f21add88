import pytest

from bot.local.progress import progress


@pytest.mark.parametrize(("is_terminal", "at_once"), [("1", True), ("0", False)])
def test_only_a_terminal_sees_the_first_stage_at_once(monkeypatch, capfd, is_terminal, at_once):
    monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
    with progress() as announce:
        announce("reproduce", "Running [/a]")
        early = capfd.readouterr().err
        announce("search", "Trying")
        later = capfd.readouterr()
    assert ("Running [/a]" in early) == at_once
    assert "Running [/a]" in early + later.err
    assert ("Trying" in later.err, later.out) == (True, "")
