"""Takes secrets out of text that is about to leave the machine."""

import os
import re
from collections.abc import Iterable, Mapping

MARK = "[redacted]"
_SHORTEST, _SHORTEST_GIVEN = 8, 6
_NAMING_FIELDS = frozenset(
    {"test", "collected", "unmatched", "path", "imported", "defined_in", "function", "type"}
    | {"bases", "status", "phase", "stack", "command", "replay", "lacking", "leaks"}
)
_SECRET_NAME = r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private)_?key)"
# A variable such as `READ_TOKEN_URL` or `TOKEN_FILE` says only where a secret is used or kept.
_SECRET_VARIABLE = re.compile(
    rf"(?:^|_){_SECRET_NAME}(?!_(?:url|file|path|dir|directory)$)(?:_|$)", re.IGNORECASE
)
# How pytest shortens a long string in the message of an assertion.
_ABRIDGED = re.compile(r"(?<=['\"])([^'\"]{3,200}?)\.\.\.([^'\"]{3,200})(?=['\"])")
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


def is_secret_name(name: str) -> bool:
    return _SECRET_VARIABLE.search(name) is not None


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    """The values of the variables that are named like a secret."""
    values = (value.strip() for name, value in variables.items() if is_secret_name(name))
    return {value for value in values if len(value) >= _SHORTEST}


def redact(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` secrets, those of the environment, and what looks like one."""
    text = _without(text, {*known, *secrets_in(os.environ)})
    for shape in _SHAPES:
        text = shape.sub(rf"\1{MARK}", text)
    return text


def redact_data(data: object, secrets: set[str], given: Mapping[str, str]) -> object:
    """Plain data with no `secrets` in its strings, and `${NAME}` for the `given` values in text.

    A given value may be any word, so ids, paths and types keep it, and a short one is left alone.
    """
    if isinstance(data, dict):
        return {
            key: redact_data(value, secrets, {} if key in _NAMING_FIELDS else given)
            for key, value in data.items()
        }
    if isinstance(data, list | tuple):
        return [redact_data(item, secrets, given) for item in data]
    if not isinstance(data, str):
        return data
    text = _without(data, secrets)
    if "..." in text:
        values = (*secrets, *given.values())
        text = _ABRIDGED.sub(lambda cut: MARK if _abridges(cut, values) else cut[0], text)
    for name, value in sorted(given.items(), key=lambda item: -len(item[1])):
        if len(value) >= _SHORTEST_GIVEN and value in text:
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", f"${{{name}}}", text)
    return text


def _abridges(cut: re.Match[str], values: Iterable[str]) -> bool:
    return any(value.startswith(cut[1]) and value.endswith(cut[2]) for value in values)


def _without(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets - {""}, key=len, reverse=True):
        text = text.replace(secret, MARK)
    return text
