"""An edit that makes a call pass the same things in the way that its callee now asks for."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.analysis.references.signatures import signature_of
from fixers.analysis.references.targets import Target
from fixers.drift.rules import changes
from fixers.source import SourceFile
from fixers.syntax.history import declared
from fixers.syntax.names import Function, last_name, qualified
from workers.verify.alignment import Difference
from workers.verify.support.following.edits import PatchEdits


def follows_keyword(patch: PatchEdits, edit: Difference) -> str | None:
    """Words for a keyword that is renamed or dropped, if the callee has done the same."""
    old, new, call = edit.old, edit.new, edit.new_parent
    if not (isinstance(old, ast.keyword) and old.arg and isinstance(call, ast.Call)):
        return None
    successor, name = new.arg if isinstance(new, ast.keyword) else None, last_name(call) or ""
    if (new and not successor) or _is_still_passed(patch, call, old.arg):
        return None
    callee = _callee(patch, edit.file.new, call)
    if callee:
        signature = signature_of(patch.interface.after, callee)
        is_right = bool(signature and not signature.misfit(call)) and (
            patch.successors.is_renamed(callee.file, callee.node, old.arg, successor)
            if successor
            else _has_no_successor(patch, callee, old)
        )
        is_right = is_right and not (signature and signature.takes_any_keyword and not successor)
    else:
        names = {qualified(edit.file.new, call.func), f".{name}"}
        is_right = any(
            rule.rename.get(old.arg) == successor if successor else old.arg in rule.drop
            for rule in changes()
            if names & {*rule.calls, rule.to} - {None}
            and not (rule.doubt or rule.when or rule.add or rule.wrap)
        )
    told = f"`{old.arg}=` to `{successor}=`" if successor else f"`{name}` in losing `{old.arg}=`"
    return told if is_right else None


def follows_await(patch: PatchEdits, edit: Difference) -> str | None:
    old, new = edit.old, edit.new
    if not (isinstance(old, ast.Call) and isinstance(new, ast.Await)):
        return None
    callee, name = _callee(patch, edit.file.old, old), last_name(old) or ""
    if ast.dump(old) != ast.dump(new.value) or not (
        callee and isinstance(callee.node, ast.AsyncFunctionDef)
    ):
        return None
    # Passed to another call, as to `asyncio.run`, a coroutine is awaited there.
    is_whole = all(
        isinstance(file.parents[call], ast.Await | ast.Call) for file, call in _calls(patch, name)
    )
    return f"`{name}` in becoming a coroutine function" if is_whole else None


def _callee(patch: PatchEdits, file: SourceFile, call: ast.Call) -> Target | None:
    """The function that a call runs. On an unknown object, the only method of that name."""
    targets, name = patch.interface.before, last_name(call) or ""
    found = targets.of(file, call.func)
    if found and (cls := found.as_class):
        # The parameters of a dataclass are its fields.
        return targets.member(Target(*cls, "instance"), "__init__") or found
    if found or not isinstance(call.func, ast.Attribute) or qualified(file, call.func):
        return found if found and isinstance(found.node, Function) else None
    methods = [
        Target(other, node, "instance")
        for other in targets.source.mentioning(f"def {name}(")
        for node in other.parents
        if isinstance(node, Function) and node.name == name and not other.is_test
    ]
    is_method = len(methods) == 1 and isinstance(
        methods[0].file.parents[methods[0].node], ast.ClassDef
    )
    return methods[0] if is_method else None


def _has_no_successor(patch: PatchEdits, callee: Target, dropped: ast.keyword) -> bool:
    """Whether the callee sets that value itself, or lost the parameter and gained no other."""
    if dropped.arg in declared(callee.node):
        return False
    if ast.dump(dropped) in map(ast.dump, nodes_in(callee.node, ast.keyword)):
        return isinstance(dropped.value, ast.Constant)
    step = patch.successors.step(callee.file, callee.node, dropped.arg or "")
    return bool(step and declared(callee.node).keys() < declared(step[0]).keys())


def _calls(patch: PatchEdits, name: str) -> Iterator[tuple[SourceFile, ast.Call]]:
    for file in patch.interface.files_using({name}):
        calls = (n for n in file.parents if isinstance(n, ast.Call) and last_name(n) == name)
        yield from ((file, call) for call in calls)


def _is_still_passed(patch: PatchEdits, call: ast.Call, keyword: str) -> bool:
    """Whether another call of that name passes the keyword, to what may not take it."""
    targets = patch.interface.after
    for file, other in _calls(patch, last_name(call) or ""):
        if any(item.arg == keyword for item in other.keywords):
            signature = signature_of(targets, targets.of(file, other.func))
            if signature is None or signature.misfit(other):
                return True
    return False
