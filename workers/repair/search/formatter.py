"""Formats a file as the repository's own formatter would."""

from fixers.source import SourceFile
from workers.ruff import Ruff
from workers.trials.harness import Harness

_PRE_COMMIT = ".pre-commit-config.yaml"
_YAPF = """
import os
from yapf.yapflib import file_resources, yapf_api
style = file_resources.GetDefaultStyleForDir(os.path.dirname(os.path.abspath({path!r})))
result = yapf_api.FormatCode({text!r}, style_config=style)[0]
"""


def format_like(
    old: SourceFile, new: SourceFile, ruff: Ruff, harness: Harness, *, too_long: bool
) -> str | None:
    """`new`, formatted as `old` is. None if the repository has no formatter that can be run."""
    source, tools = harness.source, ruff.tools
    hooks = source[_PRE_COMMIT].text if _PRE_COMMIT in source else ""
    styles = []
    if "black" in tools or "id: black" in hooks:
        styles.append(_as_black(tools.get("black", {})))
    if "ruff" in tools or "ruff-format" in hooks:
        styles.append([])
    # A project may use one formatter for some files only: the file shows which.
    for options in styles:
        if ruff.formatted(old.text, *options) == old.text:
            return ruff.formatted(new.text, *options)
    if "yapf" in tools or "id: yapf" in hooks or ".style.yapf" in source:
        text = harness.evaluate(_YAPF.format(path=new.path, text=new.text)).value
        if isinstance(text, str):
            return text
        harness.notes.append("The patch is not formatted with yapf, which is not installed here.")
        return None
    declared = "black" in tools or "format" in tools.get("ruff", {}) or "ruff-format" in hooks
    return ruff.formatted(new.text, *styles[0]) if styles and (declared or too_long) else None


def _as_black(settings: dict[str, object]) -> list[str]:
    """ruff's formatter follows black's style, given black's options."""
    given = {name.replace("_", "-"): value for name, value in settings.items()}
    options = ["--isolated", f"--line-length={given.get('line-length', 88)}"]
    if given.get("skip-string-normalization"):
        options.append("--config=format.quote-style='preserve'")
    if given.get("skip-magic-trailing-comma"):
        options.append("--config=format.skip-magic-trailing-comma=true")
    return options
