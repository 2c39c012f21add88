"""Has syrupy or inline-snapshot update its own snapshots, for the failing tests alone."""

import ast
from collections.abc import Iterator

from fixers.expectation.rerun import rerun
from fixers.expectation.sites import Site
from fixers.expectation.stability import refuse_noise_in_text, refuse_unstable
from fixers.expectation.updates import Update
from fixers.lab import Lab
from fixers.problem import Frame
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.syntax.names import qualified

_SYRUPY, _INLINE = "--snapshot-update", "--inline-snapshot=fix"


def update_option(site: Site, frame: Frame) -> str | None:
    """The option that updates the snapshot which an assertion compares with, if it has one."""
    nodes = [node for operand in site.operands.values() for node in ast.walk(operand)]
    names = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute)]
    if site.kind != "equal":
        return None
    if any(qualified(site.file, name) == "inline_snapshot.snapshot" for name in names):
        return _INLINE
    values = (frame.locals.get(name.id) for name in names if isinstance(name, ast.Name))
    return _SYRUPY if any(value and value.type.startswith("syrupy.") for value in values) else None


def snapshot_updates(option: str, site: Site, source: Source, lab: Lab) -> Iterator[Update]:
    stored = [path for path in source.paths if "__snapshots__/" in path]
    run = rerun(lab, [option], [site.file.path] if option == _INLINE else stored)
    for path, text in run.files.items():
        file = source[path]
        new = source.with_files({path: text.encode()})[path]
        if option == _INLINE and _bounds(file.tree) != _bounds(new.tree):
            raise Decline(f"An update of the snapshots in `{path}` would loosen a bound.")
        for edit in file.edits_to(new.text):
            old = file.text[edit.start : edit.end]
            if "# name:" in old and "# name:" not in edit.text:
                raise Decline(f"An update of `{path}` would delete a snapshot.")
            refuse_unstable(old, edit.text, run.folder)
            refuse_noise_in_text(old, edit.text)
            yield Update(path, file.line_of(edit.start), old.strip(), edit.text.strip(), (edit,))


def _bounds(tree: ast.Module | None) -> list[str]:
    """The comparisons other than `==`: inline-snapshot mends `<=` and `in` by allowing more."""
    nodes = (node for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.Compare))
    return [ast.dump(node) for node in nodes if not isinstance(node.ops[0], ast.Eq)]
