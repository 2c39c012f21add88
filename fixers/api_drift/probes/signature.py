"""Reads the parameters of the installed function `NAME`."""

from __future__ import annotations

import inspect
import pkgutil

NAME = ""


def answer() -> dict[str, object]:
    function = pkgutil.resolve_name(NAME)
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {
        "names": [p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
        "doc": (inspect.getdoc(function) or "")[:50_000],
    }
