from importlib.metadata import version


def test_show_prints_what_was_understood_with_no_repository(tmp_path, repair_bot, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bug.md").write_text("# Bug 4411 on H100\n\ncommit 3f2a9c1: `a.py::test_b` fails")
    fields = repair_bot("ticket", "show", "bug.md", "--json").json
    assert [fields[name] for name in ("id", "title", "tests", "gpu", "commit")] == [
        *("4411", "Bug 4411 on H100", ["a.py::test_b"], "H100", "3f2a9c1")
    ]
    assert "tests   a.py::test_b\n" in repair_bot("ticket", "show", "bug.md").out


def test_the_version_is_the_installed_one(repair_bot):
    assert repair_bot("--version").out == f"repair-bot {version('repair-bot')}\n"
