"""Brings calls up to date with a function's parameters."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from fixers.analysis.signatures import signature_of
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.interface_drift.migrations import migrated, migrations
from fixers.interface_drift.mismatch import (
    CallInFile,
    calls_of,
    failed_call,
    passes_self,
)
from fixers.interface_drift.overrides import real_function
from fixers.interface_drift.signature import SignatureChange
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import accepts, parameters, takes_self
from fixers.syntax.classes import class_around
from fixers.syntax.declining import Decline
from fixers.syntax.history import revisions
from fixers.syntax.names import Definition, Function, last_name

_MOST_CHOICES = 4


def proposals(context: FailureContext) -> Iterator[Proposal]:
    if mismatch := failed_call(context):
        callee, (file, call) = mismatch
        is_fake = callee.file.is_test and not file.is_test
        if is_fake or real_function(context, callee, file, call):
            # The call is right: it is the fake or the override that is out of date.
            return
        if function := signature_of(callee.node):
            yield from _signature(context, callee, function, file, call)
        return
    # Reordered parameters raise nothing at the call.
    for callee, revision in context.changes:
        if isinstance(callee.node, Function) and isinstance(revision.before, Function):
            change = SignatureChange(context, callee, callee.node, revision)
            if change.was != change.now[: len(change.was)] and set(change.was) <= set(change.now):
                calls = list(calls_of(context, callee))
                outdated = [call for call in calls if context.predates(revision, *call)]
                # With no call in the new order, the new order may itself be the mistake.
                yield from _rewritten(change, outdated) if outdated and outdated != calls else ()


def _signature(
    context: FailureContext,
    callee: Definition,
    function: Function,
    file: SourceFile,
    call: ast.Call,
) -> Iterator[Proposal]:
    strays = {item.arg for item in call.keywords} - {None, *parameters(function)}

    def fits(scope: ast.AST) -> bool:
        earlier = signature_of(scope)
        if not earlier or ast.dump(earlier.args) == ast.dump(function.args):
            return False
        if strays:
            return bool(earlier.args.kwarg) or strays <= parameters(earlier).keys()
        # The earlier function has no parent node, so today's tells whether it is a method.
        receiver = [ast.Name("self")] * (takes_self(callee.file, function) > passes_self(call))
        return accepts(
            callee.file, earlier, ast.Call(call.func, receiver + call.args, call.keywords)
        )

    revision = next((one for one in revisions(context.lab, *callee) if fits(one.before)), None)
    others = [(f, c) for f, c in calls_of(context, callee) if not accepts(callee.file, function, c)]
    calls = list(dict.fromkeys([(file, call), *others]))
    for choice in range(_MOST_CHOICES):
        change = SignatureChange(context, callee, function, revision, choice)
        yield from _rewritten(change, calls)
        if not change.has_more_choices:
            break


def _rewritten(change: SignatureChange, calls: list[CallInFile]) -> Iterator[Proposal]:
    """The first call must be rewritten. The others are too, where that is safe."""
    edits = _rewrite(change, *calls[0])
    for file, call in calls[1:]:
        with suppress(Decline):
            edits += [] if expects_error(file, call) else _rewrite(change, file, call)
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


def _rewrite(change: SignatureChange, file: SourceFile, call: ast.Call) -> list[Edit]:
    """By the two definitions; where they do not tell, as the commit rewrote its own calls."""
    steps, doubts = list(change.steps), list(change.doubts)
    try:
        return change.rewrite(file, call)
    except Decline:
        change.steps, change.doubts = steps, doubts
        context, revision = change.context, change.revision
        examples = migrations(context, revision.commit, last_name(call) or "") if revision else []
        if not (edits := migrated(context, examples, file, call, change.was)):
            raise
    change.steps.append("make the change that the commit made to its own calls")
    change.doubts.append(f"The call at {file.path}:{call.lineno} is rewritten by analogy.")
    return edits
