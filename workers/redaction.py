"""Takes secrets out of text that is about to leave the machine."""

import os
import re
from collections.abc import Iterable, Mapping

MARK = "[redacted]"
_SHORTEST = 8
_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private)_?key)"
# A variable such as `READ_TOKEN_URL` or `TOKEN_FILE` says only where a secret is used or kept.
_SECRET_VARIABLE = re.compile(
    rf"(?:^|_){_SECRET_NAME}(?!_(?:url|file|path|dir|directory)$)(?:_|$)", re.IGNORECASE
)
# In each shape, group 1 is the text before the secret.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"(?s)()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,40}-----|\Z)",
        r"()\b(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|nvapi-|xox[abprs]-)[\w-]{20,}",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"()(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+",
        r"(://[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)",
        r"(?i)(\bauthorization['\"]?\s?[:=]\s?['\"]?(?:bearer|basic|token) )[\w.~+/=-]{8,}",
        rf"(?i)({_SECRET_NAME}['\"]?(?:: str)? ?[:=] ?b?['\"])[^\s'\"<\[]{{{_SHORTEST},}}(?=['\"])",
        rf"(\b[A-Z_]{{0,40}}{_SECRET_NAME.upper()}=)[^\s'\"]{{{_SHORTEST},}}",
    )
]


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    """The values of the variables that are named like a secret."""
    values = (value.strip() for name, value in variables.items() if _SECRET_VARIABLE.search(name))
    return {value for value in values if len(value) >= _SHORTEST}


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` secrets, those of the environment, and what looks like one."""
    text = _without(text, {*known, *secrets_in(os.environ)})
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MARK}", text)
    return text


def redact_data(data: object, secrets: set[str]) -> object:
    """Plain data, with exactly `secrets` taken out of its strings."""
    if isinstance(data, dict):
        return {key: redact_data(value, secrets) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [redact_data(item, secrets) for item in data]
    return _without(data, secrets) if isinstance(data, str) else data


def _without(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets - {""}, key=len, reverse=True):
        text = text.replace(secret, MARK)
    return text
