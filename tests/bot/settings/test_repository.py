import pytest

from bot.settings.repository import FILE, RepositorySettings, parse_settings, read_settings
from fixers.errors import BadInput
from tests.repos import commit, git, make_repo
from workers.git import Repository

CLEAN = '# Café\n[repair]\nbudget = 60\n\n[pull_request]\nbranch_prefix = "bot/"\n'


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace('"bot/"', "\u201cbot/\u201d").encode(),
        CLEAN.replace("[repair]\nbudget", "[Repair]\nBUDGET").replace("_", "-").encode(),
    ],
    ids=["bom", "utf-16", "windows-1252", "crlf", "curly quotes", "case and dashes"],
)
def test_a_file_as_people_save_it(data):
    settings = parse_settings(data)
    assert (settings.repair.budget, settings.pull_request.branch_prefix) == (60, "bot/")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[repair]\nbugdet = 1", "no setting repair.bugdet. Did you mean budget"),
        ("[repairs]", "Did you mean repair"),
        ("budget = 1", r"Did you mean budget under \[repair\]"),
        ("[stages.named.a]\ntest = []", "stages.named.a.test. Did you mean tests"),
        ("[repair]\nbudget = 1\nBudget = 2", "set twice"),
        ("[repair]\nbudget = -1", "repair.budget: should be greater than 0"),
        ("[repair]\nsuite = 'tests'", "should be a list"),
        ("repair = 3", "repair: should be a table"),
        ("[pull_request]\nauthor = 'me'", "Name <address>"),
        ("[pull_request]\nbranch_prefix = '--force'", "use letters"),
        ("preset = 'tensorrt'", "Did you mean tensorrt_llm"),
        ("[repair\n", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_is_named_with_the_way_out(text, message):
    with pytest.raises(BadInput, match=message):
        parse_settings(text.encode())


def test_own_values_are_laid_over_the_preset():
    settings = parse_settings(b"preset = 'tensorrt_llm'\n[waivers]\nfile = 'mine.txt'")
    assert settings.waivers.file == "mine.txt"
    assert "tests/integration/defs" in settings.waivers.roots


def test_settings_and_templates_come_from_the_commit(tmp_path):
    repo = make_repo(tmp_path, {"a.py": ""})
    first = git(repo, "rev-parse", "HEAD")
    second = commit(repo, {FILE: CLEAN, ".repair-bot/templates/title.txt.j2": "{{ summary }}"})
    (repo / FILE).write_text("[repair]\nbudget = 1")
    assert read_settings(Repository(repo), first) == RepositorySettings()
    settings = read_settings(Repository(repo), second)
    assert (settings.repair.budget, settings.templates) == (60, {"title.txt.j2": "{{ summary }}"})
