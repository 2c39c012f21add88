"""Repeats a patch in the functions of its file that have the same code under other names."""

import ast
import re
from collections.abc import Iterator, Sequence

from fixers.analysis.nodes import nodes_in
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.declining import Decline
from fixers.syntax.names import Function, bindings, body_lines, dotted
from fixers.wording import listing

# Less than this, as `a @ b`, is alike by chance.
_LEAST_EXPRESSIONS = 5
_VARIABLE = re.compile(r"(?<![\w.])(?:self\.)?[^\W\d]\w*\b(?!=[^=])")
Site = ast.expr | ast.stmt


def with_twins(proposal: Proposal, source: Source, failure: Failure) -> Proposal:
    """Raises `Decline` if code that the test does not run starts alike but cannot be mended so."""
    edits = list(proposal.edits)
    for file in (source[path] for path in dict.fromkeys(edit.path for edit in edits)):
        own = [edit for edit in proposal.edits if edit.path == file.path]
        mended = {_function_of(file, edit) for edit in own}
        others = [one for one in functions_not_run(file, failure) if one not in mended]
        for function in sorted(filter(None, mended), key=file.span):
            inside = [edit for edit in own if _function_of(file, edit) is function]
            for other in list(others):
                if repeated := _repeated(file, function, inside, other):
                    edits += repeated
                    others.remove(other)
    notes = (*proposal.notes, *untested_note(edits[len(proposal.edits) :], source))
    return proposal.model_copy(update={"edits": tuple(edits), "notes": notes})


def functions_not_run(file: SourceFile, failure: Failure) -> list[Function]:
    ran = set(failure.executed.get(file.path, ()))
    return [n for n in file.parents if isinstance(n, Function) and ran.isdisjoint(body_lines(n))]


def untested_note(edits: Sequence[Edit], source: Source) -> tuple[str, ...]:
    places = [f"{edit.path}:{source[edit.path].line_of(edit.start)}" for edit in edits]
    note = f"The same fault was found by reading, and mended, at {listing(places, 10)}."
    return (note,) if places else ()


def _function_of(file: SourceFile, edit: Edit) -> Function | None:
    return file.function_at(file.line_of(edit.start))


def _repeated(file: SourceFile, own: Function, edits: list[Edit], other: Function) -> list[Edit]:
    sites = {edit: _site(file, edit) for edit in sorted(edits, key=lambda edit: edit.start)}
    first = next(filter(None, sites.values()), None)
    if first is None or len(nodes_in(first, ast.expr)) < _LEAST_EXPRESSIONS:
        return []
    names: dict[str, str] = {}
    twins = {site: _twin(site, own, other, names) for site in filter(None, sites.values())}
    if not (twin := twins[first]):
        return []
    repeated = []
    for site, there in twins.items():
        text = _new_text(file, site, [edit for edit in sites if sites[edit] is site])
        lacking = {*_VARIABLE.findall(text)} & bindings(own).keys() - {*names, *bindings(other)}
        if there and not lacking and there.col_offset * ("\n" in text) in (0, site.col_offset):
            renamed = _VARIABLE.sub(lambda word: names.get(word[0], word[0]), text)
            repeated.append(file.replace(there, renamed, OPTIONAL))
    if len(repeated) < len(set(sites.values())):
        raise Decline(
            f"The test does not run the same code at `{file.path}:{twin.lineno}`, and the patch "
            "does not fit there. It would mend only half."
        )
    return repeated


def _site(file: SourceFile, edit: Edit) -> Site | None:
    """The value of the statement that an edit is in, or else the statement. None for new lines."""
    statement = file.statement_at(file.line_of(edit.start))
    for node in filter(None, (getattr(statement, "value", None), statement)):
        start, end = file.span(node)
        if start <= edit.start and edit.end <= end and not edit.text.endswith("\n"):
            return node
    return None


def _new_text(file: SourceFile, site: Site, edits: list[Edit]) -> str:
    (start, end), text = file.span(site), file.text
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text[start : end + len(text) - len(file.text)]


def _twin(site: Site, own: Function, other: Function, names: dict[str, str]) -> Site | None:
    """Adds to `names` what the twin calls each variable."""
    for node in (n for n in ast.walk(other) if isinstance(n, Site) and type(n) is type(site)):
        pairs = {*names.items(), *_variables(site, node, own)}
        if len({ours for ours, _ in pairs}) == len(pairs) and all(dict(pairs).values()):
            names.update(pairs)
            return node
    return None


def _variables(ours: object, theirs: object, own: Function) -> Iterator[tuple[str, str]]:
    """Pairs each variable with its counterpart. An empty one stands for any other difference."""
    name = dotted(ours) if isinstance(ours, ast.Name | ast.Attribute) else None
    if name and _VARIABLE.fullmatch(name) and name.partition(".")[0] in bindings(own):
        yield name, (isinstance(theirs, ast.Name | ast.Attribute) and dotted(theirs)) or ""
    elif isinstance(ours, ast.AST) and type(ours) is type(theirs):
        for field, child in ast.iter_fields(ours):
            yield from _variables(child, getattr(theirs, field), own)
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for pair in zip(ours, theirs, strict=True):
            yield from _variables(*pair, own)
    elif ours != theirs:
        yield "", ""
