"""Adds the rebuild or the invalidation that a change of the tree lacks."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fixers.analysis.nodes import contains, nodes_in, returns_value, stores_in
from fixers.analysis.tree_masks.failing_run import FailingRun
from fixers.analysis.tree_masks.places import place_of, ran
from fixers.analysis.tree_masks.replay import ReplayTarget, setter_subject
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Role
from fixers.source import Source, SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import class_around, classes_named, is_property
from fixers.syntax.names import Function, bindings, dotted
from fixers.tree_mask.attributes import CONSTRUCTORS, Attributes, base_of
from fixers.tree_mask.refreshes import (
    ALLOCATES,
    KEEPS_ADDRESSES,
    Refresh,
    invalidations,
    rebuilds,
    without_allocation,
)
from fixers.tree_mask.rewrite import MaskPatch, insert_after, insert_before

_FOLLOW_UP = re.compile(
    r"self\.[\w.]+(\(\)| = (True|False|None))|self\.\w*(vers|rev|gen|epoch)\w* \+= 1"
)


class Mutator(NamedTuple):
    """A function that changes the tree of the object that it calls `owner`."""

    file: SourceFile
    function: Function
    owner: str = "self"


def refresh_patches(run: FailingRun) -> Iterator[MaskPatch]:
    masks, failure, source = run.stale, run.failure, run.source
    holders = dict.fromkeys(filter(None, map(_holder, masks)))
    for class_name, tree in holders:
        for cls in classes_named(source, class_name):
            if cls.file.path in failure.executed:
                refresher = _Refresher(Attributes(source, cls), tree, failure)
                outside = [(source[place.path], place.function(source)) for place in run.places]
                in_place = bool(KEEPS_ADDRESSES.search(cls.file.code(cls.node)))
                library = masks[-1].array.library
                for keep in (True, False) if in_place else (False,):
                    yield from refresher.patches(outside, library if keep else None)
                yield from refresher.like_other_mutators()
    for seen in {each.name: each for each in masks}.values():
        yield from _flagging(seen, failure, source)


def _flagging(seen: SeenMask, failure: Failure, source: Source) -> Iterator[MaskPatch]:
    """Where the tree is `self.tree` and the mask `self.other.mask`, invalidate `self.other`."""
    keeper, tree = seen.name.rpartition(".")[0], seen.tree_name.split(".")
    cls = class_around(source[seen.place.path], seen.place.function(source))
    if cls and keeper.startswith("self.") and tree[0] == "self" and len(tree) > 1:
        for inner in classes_named(source, seen.array.owner):
            resets = invalidations(Attributes(source, inner), {seen.name.rpartition(".")[2]})
            moved = [Refresh(r.code.replace("self", keeper, 1), frozenset()) for r in resets]
            yield from _Refresher(Attributes(source, cls), tree[1], failure, moved).patches(
                [], None
            )


def _holder(seen: SeenMask) -> tuple[str, str] | None:
    """The class that keeps the mask, and its attribute that holds the tree."""
    owner = seen.name.rpartition(".")[0]
    if owner and seen.tree_name.startswith(f"{owner}."):
        return seen.array.owner, re.split(r"[.\[]", seen.tree_name[len(owner) + 1 :])[0]
    if "." in seen.tree_name:
        return seen.tree_array.owner, seen.tree_name.rpartition(".")[2]
    return None


class _Refresher:
    def __init__(
        self, attributes: Attributes, tree: str, failure: Failure, resets: Sequence[Refresh] = ()
    ) -> None:
        self._attributes = attributes
        self._tree = tree
        self._failure = failure
        self._rebuilds = rebuilds(attributes, tree)
        derived = {tree}.union(*(step.writes for step in self._rebuilds if not step.sizes_only))
        self._resets = [r for r in invalidations(attributes, derived) if tree not in r.writes]
        self._resets += resets

    def patches(
        self, outside: list[tuple[SourceFile, Function]], in_place: str | None
    ) -> Iterator[MaskPatch]:
        """`in_place` is the masks' library, where buffers must keep their addresses."""
        edits: list[Edit] = []
        required: list[tuple[Mutator, list[Refresh]]] = []
        for mutator in self._mutators(outside):
            has_run = ran(self._failure, mutator.file, mutator.function)
            missing = self._missing(mutator, in_place)
            edits += self._inserted(mutator, missing, REQUIRED if has_run else OPTIONAL)
            required += [(mutator, missing)] if missing and has_run else []
        if not required:
            return
        (file, function, owner), missing = required[0]
        added = ", ".join(f"`{step.code.splitlines()[0]}`" for step in missing)
        others = " The other functions that change the tree get the same." * any(
            not e.is_required for e in edits
        )
        subject = setter_subject(function, f"self.{self._tree}") if owner == "self" else None
        yield MaskPatch(
            title=f"Refresh the tree mask in {function.name}",
            cause=f"`{function.name}` changes `{self._tree}` but not what is derived from it",
            fix=f"Add {added} to `{function.name}`.{others}",
            edits=edits,
            target=ReplayTarget(place_of(file, function), subject, tuple(self._getters())),
        )

    def like_other_mutators(self) -> Iterator[MaskPatch]:
        """Do what the class's other methods do once they have changed the tree."""
        follow_ups: dict[str, Refresh] = {}
        for file, function, _ in self._mutators([]):
            for statement in function.body[1:]:
                code, writes = file.code(statement), self._attributes.writes(statement)
                if _FOLLOW_UP.fullmatch(code) and self._tree not in writes:
                    follow_ups[code] = Refresh(code, writes)
        if follow_ups:
            yield from _Refresher(
                self._attributes, self._tree, self._failure, list(follow_ups.values())
            ).patches([], None)

    def _getters(self) -> Iterator[str]:
        kept = set[str]().union(*(reset.writes | reset.reads for reset in self._resets))
        for _, method in self._attributes.methods:
            is_getter = returns_value(method) and len(parameters(method)) == 1
            if is_getter and kept & {method.name, *self._attributes.writes(method)}:
                yield f"self.{method.name}" + ("" if is_property(method) else "()")

    def _mutators(self, outside: list[tuple[SourceFile, Function]]) -> Iterator[Mutator]:
        methods = self._attributes.methods
        for file, method in methods:
            helps = method.name.startswith("_") and any(
                method.name in self._attributes.reads(other) for _, other in methods
            )
            if (
                method.name not in CONSTRUCTORS
                and not helps
                and self._tree in self._attributes.writes(method, private_only=True)
            ):
                yield Mutator(file, method)
        for file, function in outside:
            holders = (n.value for n in nodes_in(function, ast.Attribute) if n.attr == self._tree)
            for owner in dict.fromkeys(filter(None, map(dotted, holders))):
                if owner != "self" and self._tree in self._attributes.stores(function, owner):
                    yield Mutator(file, function, owner)

    def _written(self, mutator: Mutator, node: ast.AST) -> set[str]:
        if mutator.owner == "self":
            return self._attributes.writes(node)
        calls = (call.func for call in nodes_in(node, ast.Call))
        called = (m for c in calls for m in self._attributes.named(base_of(c, mutator.owner)))
        return self._attributes.stores(node, mutator.owner).union(
            *map(self._attributes.writes, called)
        )

    def _missing(self, mutator: Mutator, in_place: str | None) -> list[Refresh]:
        body = mutator.function.body
        first = next(n for n, s in enumerate(body) if self._tree in self._written(mutator, s))
        done = set[str]().union(*(self._written(mutator, statement) for statement in body[first:]))
        anywhere = self._written(mutator, mutator.function)
        lazy = set[str]().union(*(reset.reads for reset in self._resets))
        resets = [
            r
            for r in self._resets
            if not r.writes & anywhere and r.code not in mutator.file.code(mutator.function)
        ]
        shaped = [s for s in self._rebuilds if not s.sizes_only and not s.writes <= done | lazy]
        wanted = set[str]().union(*(step.reads | step.writes for step in shaped))
        wanted |= {
            name
            for _, m in self._attributes.methods
            if self._attributes.writes(m) & lazy
            for name in self._attributes.reads(m)
        }
        steps = [
            step
            for step in self._rebuilds
            if step in shaped
            or (
                step.sizes_only
                and step.writes & wanted - anywhere - lazy
                and not (in_place and ALLOCATES.search(step.code))
            )
        ]
        if in_place:
            steps = [without_allocation(self._attributes, step) for step in steps]
        bound = [self._with_locals(step, mutator) for step in steps]
        return [_kept_in_place(step, in_place) for step in bound if step] + resets

    def _with_locals(self, step: Refresh, mutator: Mutator) -> Refresh | None:
        """The step with the mutator's own name for a slot, or None if it has none."""
        unknown = step.needs - set(bindings(mutator.function))
        if not unknown:
            return step
        stores = stores_in(mutator.function, ast.Subscript)
        slots = {
            dotted(n.slice) for n in stores if dotted(n.value) == f"{mutator.owner}.{self._tree}"
        }
        if len(unknown) != 1 or len(slots) != 1 or None in slots:
            return None
        return step._replace(
            code=re.sub(rf"(?<![\w.]){min(unknown)}\b(?!=)", slots.pop() or "", step.code)
        )

    def _inserted(self, mutator: Mutator, steps: list[Refresh], role: Role) -> Iterator[Edit]:
        for statements in self._changing_blocks(mutator, mutator.function.body):
            lines: dict[ast.stmt, list[str]] = {}
            written = [self._written(mutator, statement) for statement in statements]
            inputs = {self._tree}
            for step in steps:
                # A step goes after the last write to anything that it, or an earlier step, reads.
                inputs |= set() if step in self._resets else step.reads - step.writes
                last = max(n for n, names in enumerate(written) if inputs & names)
                code = re.sub(r"\bself\b", mutator.owner, step.code)
                lines.setdefault(statements[last], []).extend(code.splitlines())
            for anchor, added in lines.items():
                insert = insert_before if isinstance(anchor, ast.Return) else insert_after
                yield insert(mutator.file, anchor, added, role)

    def _changing_blocks(
        self, mutator: Mutator, statements: list[ast.stmt]
    ) -> Iterator[list[ast.stmt]]:
        """The outermost blocks that change the tree and do not return in mid-statement."""
        changing = [s for s in statements if self._tree in self._written(mutator, s)]
        nested = [
            s
            for s in changing
            if isinstance(s, ast.If | ast.For | ast.With)
            and (
                contains(s, ast.Return)
                or (isinstance(s, ast.If) and not s.orelse and len(changing) == 1)
                or (isinstance(s, ast.For) and any(step.needs for step in self._rebuilds))
            )
        ]
        if len(nested) < len(changing):
            yield statements
        for statement in nested:
            for inner in (statement.body, getattr(statement, "orelse", [])):
                yield from self._changing_blocks(mutator, inner)


def _kept_in_place(step: Refresh, library: str | None) -> Refresh:
    assignment = re.fullmatch(r"(self\.\w+) = (.+)", step.code, re.S)
    if (
        not library
        or not assignment
        or step.sizes_only
        or not re.search("mask|bias|pack|word|offset|pos|buf", assignment[1])
    ):
        return step
    target, value = assignment.groups()
    return step._replace(
        code=f"{target}.copy_({value})" if library == "torch" else f"{target}[:] = {value}"
    )
