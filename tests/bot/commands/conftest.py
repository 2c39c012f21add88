import pytest

from tests.bot.commands.talk import FILES, QUICK, Talk


@pytest.fixture
def talk_on(on_github, in_process):
    """`talk_on(settings, files, change)`: the base's settings and files, and the pull request's."""

    def start(settings="", files=(), change=None):
        repo = on_github(FILES | {".repair-bot.toml": QUICK + settings} | dict(files))
        service = in_process(repo, public_url="https://bot.example.com")
        return Talk(repo, service, change or {"NOTES.md": "Prices.\n"})

    return start
