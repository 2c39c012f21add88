"""Mends a statement that makes the host wait for the GPU while a graph is captured."""

import ast
import re
from collections.abc import Iterator
from copy import deepcopy
from textwrap import indent
from typing import NamedTuple

from fixers.analysis.nodes import contains, nodes_in, variable_names
from fixers.cuda_graph.on_device import OnDevice
from fixers.parsing import unparse
from fixers.problem import Failure, Frame
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import positional
from fixers.syntax.classes import class_around
from fixers.syntax.imports import add_import
from fixers.syntax.names import bindings, bindings_at, dotted, last_name

SYNC = re.compile(
    r"not permitted when stream is capturing|during CUDA graph capture"
    r"|previous error during capture"
)
_NOT_CAPTURING = "not (torch.cuda.is_available() and torch.cuda.is_current_stream_capturing())"
_ONLY_TELLS = ("print", "debug", "info", "warning", "warn", "error", "synchronize")


class SyncMend(NamedTuple):
    title: str
    fix: str
    edits: list[Edit]
    doubts: tuple[str, ...] = ()


def mend_of(failure: Failure, source: Source) -> SyncMend | None:
    frame = failure.frames[0]
    file = source[frame.path]
    statement = file.statement_at(frame.line)
    if file.is_test or statement is None or file.code(statement).startswith("elif"):
        return None
    mend = None
    if _computes_nothing(statement):
        mend = _outside_capture(file, statement, failure.frames[1:])
    elif found := OnDevice(frame).rewritten(file, statement):
        code = indent(found[0], file.indent(statement.lineno)).lstrip()
        if '"' in file.code(statement) and '"' not in code:
            code = code.replace("'", '"')
        edit = file.edit(file.span(statement)[0], file.span(found[1])[1], code)
        fix = f"The value now stays on the device: `{' '.join(code.split())}`."
        mend = SyncMend("Keep a value on the device during graph capture", fix, [edit])
    if mend and "torch." in mend.edits[0].text and not bindings_at(file, statement, "torch"):
        mend.edits.extend(add_import(file, "torch"))
    return mend


def _computes_nothing(statement: ast.stmt) -> bool:
    """Whether it only checks, logs or waits."""
    match statement:
        case ast.If(_, body, []):
            return isinstance(body[-1], ast.Raise) or all(map(_computes_nothing, body))
        case ast.Expr(call):
            return last_name(call) in _ONLY_TELLS
    return isinstance(statement, ast.Assert)


def _outside_capture(
    file: SourceFile, statement: ast.stmt, callers: tuple[Frame, ...]
) -> SyncMend | None:
    first, last = statement.lineno, statement.end_lineno or 0
    lines = indent("".join(file.lines[first - 1 : last]), "    ")
    edits = [file.replace_lines(first, last, f"{file.indent(first)}if {_NOT_CAPTURING}:\n{lines}")]
    title = "Wait for the GPU only outside graph capture"
    fix = "The statement computes nothing, so it is left out while a graph is captured."
    cls = class_around(file, statement)
    replays = [c for c in nodes_in(cls and cls.node, ast.Call) if last_name(c) == "replay"]
    if not (replays and contains(statement, ast.Raise, ast.Assert)):
        doubt = (
            f"`{file.path}:{first}` still runs in eager calls, but not when a graph is replayed."
        )
        return SyncMend(title, fix, edits, (doubt,))
    # A class that replays its own graph would otherwise never make the check again.
    check = next(_in_terms_of_self(file, statement, callers), None)
    if check is None:
        return None
    for line in (file.statement_of(call).lineno for call in replays):
        text = indent(check, file.indent(line)) + "\n"
        edits.append(file.replace_lines(line, line - 1, text, OPTIONAL))
    return SyncMend(title, f"{fix} The check is made before each replay instead.", edits)


def _in_terms_of_self(
    file: SourceFile, statement: ast.stmt, callers: tuple[Frame, ...]
) -> Iterator[str]:
    """The statement, with the buffers that the capture passed in place of its parameters."""
    function = file.function_at(statement.lineno)
    if function is None:
        return
    passed = {"self": "self"}
    for caller in (frame for frame in callers[:1] if frame.path == file.path):
        for call in nodes_in(file.statement_at(caller.line), ast.Call):
            if last_name(call) == function.name:
                pairs = zip(positional(file, function), map(dotted, call.args), strict=False)
                passed |= {name: arg for name, arg in pairs if arg and arg.startswith("self.")}
    if variable_names(statement) & bindings(function).keys() <= passed.keys():
        copy = deepcopy(statement)
        for name in nodes_in(copy, ast.Name):
            name.id = passed.get(name.id, name.id)
        yield unparse(copy)
