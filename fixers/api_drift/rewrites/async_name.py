"""Renames `async` where it is used as a name."""

import io
import re
import tokenize
from contextlib import suppress
from itertools import pairwise

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import OPTIONAL, REQUIRED, Role
from fixers.source import SourceFile

_TENSOR_COPY = re.compile(r"\.(cuda|to|copy_|type)\((?:[^()]|\([^()]*\))*$")


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    if not _names(patch.error.file):
        return
    for file in patch.files("async"):
        for index, start in enumerate(_names(file)):
            new = _successor(file.text[max(0, start - 200) : start])
            if new == "async_":
                patch.doubts.append("`async` is now `async_`: callers elsewhere must follow.")
            role: Role = REQUIRED if file is patch.error.file and not index else OPTIONAL
            patch[file].add(file.edit(start, start + len("async"), new, role))


def _successor(before: str) -> str:
    if re.search(r"\b(asyncio|tasks)\.$", before):
        return "ensure_future"
    return "non_blocking" if _TENSOR_COPY.search(before) else "async_"


def _names(file: SourceFile) -> list[int]:
    tokens: list[tokenize.TokenInfo] = []
    if file.tree is None:
        with suppress(tokenize.TokenError, SyntaxError):
            tokens = list(tokenize.generate_tokens(io.StringIO(file.text).readline))
    return [
        file.offset(token.start[0]) + token.start[1]
        for token, following in pairwise(tokens)
        if token.string == "async" and following.string not in ("def", "for", "with")
    ]
