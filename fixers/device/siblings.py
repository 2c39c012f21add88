"""Finds the same fault in code that the failing test does not reach, by reading it."""

import ast
from collections.abc import Iterator
from functools import partial

from fixers.analysis.nodes import nodes_in
from fixers.device.flows import ENDS_A_FLOW
from fixers.device.meetings import meetings
from fixers.device.odd_one import Clash, factory
from fixers.device.recording import Expression
from fixers.device.registration import Registration
from fixers.device.remedies import Remedy, is_exact, suffixed, with_keyword
from fixers.device.wide_operands import casts
from fixers.lab import Lab
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import keyword, unpacks
from fixers.syntax.classes import class_around
from fixers.syntax.history import version
from fixers.syntax.names import (
    Function,
    bindings,
    bindings_at,
    last_name,
)
from fixers.syntax.parentheses import parse


def siblings(
    clash: Clash, remedies: list[Remedy], registration: Registration, paths: set[str]
) -> list[Edit]:
    """Optional edits that apply the remedies wherever else the same fault can be read.

    `paths` are the files to read besides those of the remedies.
    """
    source, edits = registration.source, list[Edit]()
    for remedy in remedies:
        at, aspect = remedy.at, clash.aspect
        if remedy.how == "made":
            edits += _other_factories(clash, remedy, source, paths)
        elif remedy.how in ("converted", "passed") and (name := _holder(clash, at)):
            files = [file for file in source.mentioning(name) if not file.is_test]
            for met, seed, partner in meetings(clash, files, partial(_reads, name)):
                if seed.function is at.function:
                    continue
                like = _spelt(partner, aspect)
                if remedy.how == "converted":
                    edits.append(suffixed(met, f".to({like})", OPTIONAL))
                elif isinstance(seed.node, ast.Call) and not keyword(seed.node, "device"):
                    edits.append(with_keyword(seed, f"device={like}", OPTIONAL))
        elif remedy.how == "registered":
            edits += _other_buffers(clash, registration, sorted({at.file.path, *paths}), at)
        if remedy.how == "converted":
            edits += _same_conversions(remedy)
    if remedies and "16" in clash.wanted and clash.of(clash.odd[0]) == "torch.float32":
        mended = {source[e.path].function_at(source[e.path].line_of(e.start)) for e in edits}
        for path in sorted({*paths, *(remedy.at.file.path for remedy in remedies)}):
            edits += casts(source[path], mended | _functions_run(clash))
    return edits


def _functions_run(clash: Clash) -> set[Function | None]:
    return {clash.recording.at(sight).function for sight in clash.recording.sights.values()}


def unsettled(
    clash: Clash, remedies: list[Remedy], edits: list[Edit], files: list[SourceFile], lab: Lab
) -> Iterator[Expression]:
    """The same call in code that did not run, where reading could not tell whether it belongs on
    the host: the culprit wrote it, or it meets a parameter that may be a tensor."""
    made = [remedy.at for remedy in remedies if remedy.how == "made" and clash.aspect == "device"]
    ran = _functions_run(clash)

    def is_left(other: Expression) -> bool:
        if not any(factory(*at) == factory(*other) and _is_like(at, clash, other) for at in made):
            return False
        start, end = other.file.span(other.node)
        is_mended = any(e.path == other.file.path and start <= e.start <= end for e in edits)
        return other.function is not None and other.function not in ran and not is_mended

    beside = list(dict.fromkeys(at.file for at in made))
    yield from (seed for _, seed, _ in meetings(clash, beside, is_left, any_parameter=True))
    culprit = lab.culprit()
    for file in files if made else ():
        older = version(lab, culprit.commit.parent, file.path) if culprit else None
        for other in filter(is_left, (Expression(file, n) for n in nodes_in(file.tree, ast.Call))):
            is_new = not (older and file.lines[other.node.lineno - 1] in older.lines)
            calls = set(map(last_name, nodes_in(other.function, ast.Call)))
            if is_new and calls.isdisjoint((*ENDS_A_FLOW, "register_buffer", "Parameter")):
                yield other


def _other_factories(
    clash: Clash, remedy: Remedy, source: Source, paths: set[str]
) -> Iterator[Edit]:
    """In the rest of the remedy's folder, only calls of the very same factory count."""
    at, aspect = remedy.at, clash.aspect
    near = {at.file.path, *paths}
    folder = at.file.path.rpartition("/")[0]
    same = (f for f in source.mentioning(last_name(at.node) or "") if not f.is_test)
    beside = {file.path for file in same if file.path.rpartition("/")[0] == folder}
    files = [source[path] for path in sorted(near | beside)]
    for _, seed, partner in meetings(clash, files, partial(_is_like, at, clash)):
        if seed.file.path not in near and factory(*seed) != factory(*at):
            continue
        text = f"{aspect}={_spelt(partner, aspect)}"
        is_padding = is_exact(seed) and _is_padding(seed) and partner[0] != "="
        if ", dtype=" in remedy.edits[0].text and is_padding:
            text += f", dtype={partner}.dtype"
        yield with_keyword(seed, text, OPTIONAL)


def _other_buffers(
    clash: Clash, registration: Registration, paths: list[str], at: Expression
) -> Iterator[Edit]:
    """The plain tensors of other modules that meet their input."""
    files = [registration.source[path] for path in paths]
    for _, seed, _ in meetings(clash, files, registration.is_left_behind):
        if class_around(*seed) != class_around(*at):
            yield from (e.model_copy(update={"role": OPTIONAL}) for e in registration.buffer(seed))


def _spelt(partner: str, aspect: str) -> str:
    return partner[1:] if partner.startswith("=") else f"{partner}.{aspect}"


def _is_like(made: Expression, clash: Clash, other: Expression) -> bool:
    """Whether it is a factory that settles its device or dtype in the same way."""
    if not (factory(*other) and isinstance(other.node, ast.Call)) or unpacks(other.node):
        return False
    assert isinstance(made.node, ast.Call)
    ours, theirs = (keyword(node, clash.aspect) for node in (made.node, other.node))
    if (ours and ast.dump(ours)) != (theirs and ast.dump(theirs)):
        return False
    if clash.aspect == "dtype":
        return factory(*other) == factory(*made) and is_exact(other)
    return not (keyword(other.node, "pin_memory") or keyword(other.node, "generator"))


def _is_padding(seed: Expression) -> bool:
    assert isinstance(seed.node, ast.Call)
    joins = (last_name(node) for node in ast.walk(seed.function or seed.node))
    return not keyword(seed.node, "dtype") and not {"cat", "concat", "stack"}.isdisjoint(joins)


def _holder(clash: Clash, at: Expression) -> str | None:
    """The function, attribute or global that gave the odd value, if it was not computed since."""
    sight = next((s for s in clash.recording.sights.values() if clash.recording.at(s) == at), None)
    while sight:
        node = clash.recording.at(sight).node
        if sight.role == "held" or (isinstance(node, ast.Call) and sight.source is not None):
            return last_name(node)
        is_same = sight.role == "local" or isinstance(node, ast.Subscript)
        sight = next(iter(clash.alike(sight)), None) if is_same else None
    return last_name(at.node) if isinstance(at.node, ast.Call) and not factory(*at) else None


def _reads(name: str, at: Expression) -> bool:
    is_local = isinstance(at.node, ast.Name) and at.function and name in bindings(at.function)
    is_callee = getattr(at.file.parents.get(at.node), "func", None) is at.node
    is_read = isinstance(getattr(at.node, "ctx", ast.Load()), ast.Load)
    return last_name(at.node) == name and is_read and not (is_local or is_callee)


def _same_conversions(remedy: Remedy) -> Iterator[Edit]:
    """The same conversion, where another function of the file has the very same operation."""
    at, (edit, *more) = remedy.at, remedy.edits
    around = at.file.parents[at.node]
    needed = {n.id for n in ast.walk(parse(edit.text)) if isinstance(n, ast.Name)}
    for node, parent in () if more or isinstance(around, ast.stmt) else at.file.parents.items():
        is_twin = type(parent) is type(around) and ast.dump(parent) == ast.dump(around)
        if is_twin and isinstance(node, ast.expr) and ast.dump(node) == ast.dump(at.node):
            function = Expression(at.file, node).function
            if function and all(bindings_at(at.file, node, name) for name in needed):
                yield at.file.replace(node, edit.text, OPTIONAL)
