"""A call that no longer passes a value, although what it calls still has room for one."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import variable_names
from fixers.analysis.references.signatures import signature_of
from fixers.parsing import unparse
from fixers.syntax.calls import unpacks
from workers.verify.alignment import differences
from workers.verify.context import StaticContext, finding_at
from workers.verify.evidence import Finding
from workers.verify.interface import interface_of


def check(context: StaticContext) -> Iterator[Finding]:
    interface = interface_of(context.diff)
    for file in context.product:
        edits = differences(file)
        for _, old, new, was, call in edits:
            if new or not (isinstance(was, ast.Call) and isinstance(call, ast.Call)):
                continue
            value = old.value if isinstance(old, ast.keyword) else old
            is_only_edit = sum(edit.new_parent is call for edit in edits) == 1
            if not (value and is_only_edit and variable_names(value) - variable_names(call)):
                continue
            callee = interface.after.of(file.new, call.func)
            signature = signature_of(interface.after, callee)
            if (
                not (callee and signature)
                or unpacks(call)
                or callee.name in interface.new_signatures
            ):
                continue
            if set(signature.keywords) - signature.filled(call).keys():
                text = f"`{signature.name}` is no longer given `{unparse(value)}`."
                yield finding_at(file, call, "dropped-argument", "doubt", text)
