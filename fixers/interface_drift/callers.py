"""Brings calls up to date with a function's parameters."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from fixers.interface_drift.context import FailureContext, expects_error, is_asserted, proposal
from fixers.interface_drift.mismatch import CallInFile, calls_of, failed_call
from fixers.interface_drift.overrides import real_function
from fixers.interface_drift.signature import SignatureChange
from fixers.interface_drift.successors import guessed, removal, renamed_in
from fixers.proposal import Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import accepts, keyword, parameters, rename, takes_self
from fixers.syntax.classes import class_around
from fixers.syntax.declining import Decline
from fixers.syntax.history import Revision, declared, revisions, version
from fixers.syntax.names import Definition, Function


def proposals(context: FailureContext) -> Iterator[Proposal]:
    if mismatch := failed_call(context):
        callee, (file, call) = mismatch
        is_fake = callee.file.is_test and not file.is_test
        if is_fake or real_function(context, callee, file, call):
            # The call is right: it is the fake or the override that is out of date.
            return
        if isinstance(callee.node, ast.ClassDef):
            yield from _field(context, callee, file, call)
        elif isinstance(callee.node, Function):
            yield from _signature(context, callee, callee.node, file, call)
        return
    # Reordered parameters raise nothing at the call.
    for callee, revision in context.changes:
        if isinstance(callee.node, Function) and isinstance(revision.before, Function):
            change = SignatureChange(context, callee, callee.node, revision)
            if change.was != change.now[: len(change.was)] and set(change.was) <= set(change.now):
                calls = list(calls_of(context, callee))
                outdated = [call for call in calls if _predates(context, revision, *call)]
                # With no call in the new order, the new order may itself be the mistake.
                yield from _rewritten(change, outdated) if outdated and outdated != calls else ()


def _predates(
    context: FailureContext, revision: Revision, file: SourceFile, call: ast.Call
) -> bool:
    earlier = version(context.lab, revision.commit.parent, file.path)
    return bool(earlier and file.code(call) in earlier.text)


def _field(
    context: FailureContext, owner: Definition, file: SourceFile, call: ast.Call
) -> Iterator[Proposal]:
    """A dataclass, whose parameters are its fields."""
    fields = declared(owner.node)
    message = context.failure.cause.message
    old = next((item.arg for item in call.keywords if f"'{item.arg}'" in message), None)
    if old is None or old in fields:
        return
    revision = removal(context, owner, old)
    free = fields.keys() - {item.arg for item in call.keywords}
    change = renamed_in(owner, revision, old) if revision else guessed(owner, old, free)
    if change:
        calls = dict.fromkeys([(file, call), *calls_of(context, owner)])
        items = ((f, c, keyword(c, old)) for f, c in calls if not expects_error(f, c))
        yield from proposal(
            f"Follow the rename of `{old}` to `{change.new}`",
            f"{change.cause}, and a call still passes the old name.",
            f"Pass `{change.new}` there.",
            [rename(f, item, change.new, context.role(f, c)) for f, c, item in items if item],
            change.doubts,
        )


def _signature(
    context: FailureContext,
    callee: Definition,
    function: Function,
    file: SourceFile,
    call: ast.Call,
) -> Iterator[Proposal]:
    strays = {item.arg for item in call.keywords} - {None, *parameters(function)}

    def fits(earlier: ast.AST) -> bool:
        if not isinstance(earlier, Function) or ast.dump(earlier.args) == ast.dump(function.args):
            return False
        return strays <= parameters(earlier).keys() if strays else _accepted(callee, earlier, call)

    revision = next((one for one in revisions(context.lab, *callee) if fits(one.before)), None)
    change = SignatureChange(context, callee, function, revision)
    others = [(f, c) for f, c in calls_of(context, callee) if not accepts(callee.file, function, c)]
    yield from _rewritten(change, list(dict.fromkeys([(file, call), *others])))


def _accepted(callee: Definition, earlier: Function, call: ast.Call) -> bool:
    # The earlier function has no parent node, so today's tells whether it is a method.
    assert isinstance(callee.node, Function)
    receiver = [ast.Name("self")] * takes_self(callee.file, callee.node)
    return accepts(
        callee.file, earlier, ast.Call(call.func, [*receiver, *call.args], call.keywords)
    )


def _rewritten(change: SignatureChange, calls: list[CallInFile]) -> Iterator[Proposal]:
    """The first call must be rewritten. The others are too, where that is safe."""
    edits = change.rewrite(*calls[0])
    for file, call in calls[1:]:
        with suppress(Decline):
            own = [] if expects_error(file, call) else change.rewrite(file, call)
            only_renames = all(edit.start < edit.end and edit.text for edit in own)
            edits += own if only_renames or not is_asserted(file, call) else []
    owner, name = class_around(*change.callee), change.function.name
    name = owner.name if owner and name == "__init__" else name
    when = f"changed in {change.revision.label}" if change.revision else "do not fit a call"
    yield from proposal(
        f"Update calls to the parameters of `{name}`",
        f"The parameters of `{name}` {when}, and a caller lags behind.",
        f"In the calls that lag, {' and '.join(dict.fromkeys(change.steps))}.",
        edits,
        dict.fromkeys(change.doubts),
    )
