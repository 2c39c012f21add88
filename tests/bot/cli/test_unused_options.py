import pytest

from tests.repos import make_repo


@pytest.mark.parametrize(
    ("command", "note"),
    [
        ("waivers check --no-collect --env A=1", "--env has no effect with --no-collect."),
        ("triage ci.log --python /bin/sh", "--python has no effect without --queue."),
        ("jobs --json show 1", "--json has no effect before `show`."),
    ],
)
def test_an_option_that_does_nothing_is_named(tmp_path, repair_bot, monkeypatch, command, note):
    monkeypatch.chdir(make_repo(tmp_path, {"waives.txt": "", "ci.log": "1 passed in 1s"}))
    assert note in repair_bot(*command.split()).err
