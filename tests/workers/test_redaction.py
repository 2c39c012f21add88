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
