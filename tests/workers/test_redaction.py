import pytest

from workers.redaction import redact

SECRET = "Zq3" * 12


@pytest.mark.parametrize(
    "text",
    [
        f"pushing with ghp_{SECRET}",
        f"postgresql://bot:{SECRET}@db/jobs",
        f"{{'Authorization': 'Bearer {SECRET}'}}",
        f'API_KEY = "{SECRET}"',
        f"{{'password': '{SECRET}'}}",
        f"export HF_TOKEN={SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{SECRET}",
    ],
)
def test_what_looks_like_a_secret_goes(text):
    assert "Zq3" not in redact(text)
    assert "[redacted]" in redact(text)


@pytest.mark.parametrize(
    "code",
    ["token = next_token(logits)", 'eos_token = "<|endoftext|>"', "http://localhost:80/a@b"],
)
def test_ordinary_code_stays(code, monkeypatch):
    monkeypatch.setenv("TOKENIZERS_CACHE", "next_token")
    assert redact(code) == code


def test_a_variable_that_only_says_where_a_token_goes_leaves_links_whole(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_MACHINE_READ_TOKEN_URL", "https://git.example.com/")
    monkeypatch.setenv("REPAIR_BOT_TOKEN_FILE", "/run/keys/forge")
    text = "See https://git.example.com/a/b/pull/1. Cannot read /run/keys/forge."
    assert redact(text) == text


def test_a_secret_that_was_set_with_a_line_end_goes(monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_TOKEN", f"{SECRET}\n")
    assert redact(f"sent {SECRET}.") == "sent [redacted]."
