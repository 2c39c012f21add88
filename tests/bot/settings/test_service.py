import os
from pathlib import Path

import pytest

from bot.settings.service import load_settings
from fixers.errors import BadInput

FILE = """
lease_seconds = 7
public_url = "https://bot.example"

[forge]
repositories = ["a/b"]
max_open_pulls = 3
"""


@pytest.fixture
def file():
    return Path(os.environ["REPAIR_BOT_HOME"], "settings.toml")


def test_with_no_settings_everything_is_under_home(file):
    settings = load_settings()
    settings.open_store().close()
    assert (file.parent / "jobs.db").exists()
    assert settings.host().machine.cache == file.parent / "cache"


def test_a_worker_grants_a_repository_nothing_unless_told(monkeypatch):
    assert not load_settings().host().machine.grants.network
    monkeypatch.setenv("REPAIR_BOT_MACHINE_GRANTS", '{"network": true}')
    assert load_settings().host().machine.grants.network


def test_variables_win_over_the_file_key_by_key(file, monkeypatch):
    file.write_text(FILE)
    monkeypatch.setenv("REPAIR_BOT_LEASE_SECONDS", "2.5")
    monkeypatch.setenv("REPAIR_BOT_FORGE_REPOSITORIES", "c/d, e/f")
    monkeypatch.setenv("REPAIR_BOT_MODEL_API_KEY", "123456")
    monkeypatch.setenv("REPAIR_BOT_PUBLIC_URL", "")
    settings = load_settings()
    assert (settings.lease_seconds, settings.public_url) == (2.5, "https://bot.example")
    assert (settings.forge.repositories, settings.forge.max_open_pulls) == (("c/d", "e/f"), 3)
    assert settings.secrets == ["123456"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(file, encoding):
    file.write_text(FILE)
    clean = load_settings()
    file.write_text(FILE.replace("[forge]", "[Forge]"), encoding=encoding, newline="\r\n")
    assert load_settings() == clean


def test_the_write_token_is_in_no_setting(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_TOKEN", "write-token")
    settings = load_settings()
    assert "write-token" not in f"{settings!r} {settings.secrets}"


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("LEASE_SECOND", "3", "Did you mean REPAIR_BOT_LEASE_SECONDS"),
        ("FORGE__URL", "x", "Did you mean REPAIR_BOT_FORGE_URL"),
        ("LEASE_SECONDS", "soon", "lease_seconds: should be a valid number"),
        ("LEASE_SECONDS", "inf", "lease_seconds: should be a finite number"),
        ("BROKER_URL", "amqp://user:hunter2@host", "should start with redis://"),
        ("MACHINE_GPUS", "0,1", "should be a list"),
        ("FORGE", "github", "JSON"),
        ("SETTINGS", "/no/such.toml", "cannot read the settings /no/such.toml"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, name, value, said):
    monkeypatch.setenv(f"REPAIR_BOT_{name}", value)
    with pytest.raises(BadInput, match=said) as caught:
        load_settings()
    assert "hunter2" not in str(caught.value)


def test_the_variables_that_kubernetes_adds_are_no_mistake(monkeypatch):
    clean = load_settings()
    monkeypatch.setenv("REPAIR_BOT_SERVICE_HOST", "192.0.2.1")
    monkeypatch.setenv("REPAIR_BOT_PORT", "tcp://192.0.2.1:80")
    assert load_settings() == clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lease_second = 1", "Did you mean lease_seconds"),
        ("dry_run = true", r"under \[forge\]"),
        ("token = 'x'", "Set REPAIR_BOT_TOKEN for the forge worker alone"),
        ("max_kills = 0", "settings.toml: max_kills"),
    ],
)
def test_a_mistake_in_the_file_is_named(file, text, said):
    file.write_text(text)
    with pytest.raises(BadInput, match=said):
        load_settings()


def test_a_home_that_is_a_file_is_bad_input(file, monkeypatch):
    file.touch()
    monkeypatch.setenv("REPAIR_BOT_HOME", str(file))
    with pytest.raises(BadInput, match="Set REPAIR_BOT_HOME"):
        load_settings().open_store()
