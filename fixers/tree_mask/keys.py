"""Puts the tree into the key under which its mask is cached."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in, stores_in, variable_names
from fixers.analysis.tree_masks.failing_run import FailingRun
from fixers.analysis.tree_masks.replay import ReplayTarget
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, Edit
from fixers.source import SourceFile
from fixers.syntax.classes import class_around
from fixers.syntax.names import Function, bindings, dotted, own_nodes
from fixers.tree_mask.attributes import base_of
from fixers.tree_mask.rewrite import MaskPatch, insert_after

_SUMMARIES = ("len", "max", "map", "id", "sum", "tuple", "sorted", "set", "frozenset")


def _hashable(seen: SeenMask) -> str:
    name, tree = seen.tree_name, seen.tree
    if seen.tree_array.is_tensor:
        name += ".tolist()"
    if tree.keyed:
        pairs = f"(node, tuple(children)) for node, children in {name}.items()"
        return f"tuple({pairs})" if tree.form == "children" else f"tuple({name}.items())"
    return f"tuple({name})" if tree.form == "parents" else f"tuple(map(tuple, {name}))"


def _keys(function: Function) -> list[ast.expr]:
    """The keys that the function looks up in a cache, or compares with the last key it stored."""
    nodes = list(own_nodes(function))
    stored = [n for n in nodes if isinstance(n, ast.Subscript) and isinstance(n.ctx, ast.Store)]
    tables = {dotted(n.value) for n in stored} - set(bindings(function)) - {None}
    asked: list[tuple[str | None, ast.expr]] = []
    for node in nodes:
        match node:
            case ast.Compare(key, [ast.In() | ast.NotIn()], [table]) | ast.Call(
                ast.Attribute(table, "get" | "setdefault"), [key, *_]
            ):
                asked += [(dotted(table), key)] if dotted(table) in tables else []
    if asked:
        used = (n for n in nodes if isinstance(n, ast.Subscript) and dotted(n.value) == asked[0][0])
        return [key for table, key in asked if table == asked[0][0]] + [n.slice for n in used]
    for kept in (n for n in nodes if isinstance(n, ast.Assign) and base_of(n.targets[0])):
        pair = {unparse(kept.targets[0]), unparse(kept.value)}
        for test in (n for n in nodes if isinstance(n, ast.Compare)):
            sides = {unparse(side): side for side in (test.left, *test.comparators)}
            if set(sides) == pair and "key" in "".join(pair).lower():
                return [kept.value, sides[unparse(kept.value)]]
    return []


def _widened(file: SourceFile, key: ast.expr, seen: SeenMask) -> Edit:
    """The key with the whole tree in place of its summaries; every other part stays."""
    parts = key.elts if isinstance(key, ast.Tuple) else [key]
    tree = seen.tree_name

    def summarises(part: ast.expr) -> bool:
        inside = {dotted(node) for node in ast.walk(part)}
        is_summary = variable_names(part) <= {tree.partition(".")[0], *_SUMMARIES}
        is_only_tree = "." not in tree or unparse(part).count("self.") <= 1
        return tree in inside and is_summary and is_only_tree

    texts = list(dict.fromkeys(_hashable(seen) if summarises(p) else file.code(p) for p in parts))
    texts += [] if _hashable(seen) in texts else [_hashable(seen)]
    bare = isinstance(key, ast.Tuple) and not file.code(key).startswith("(")
    return file.replace(
        key, ", ".join(texts) if len(texts) == 1 or bare else f"({', '.join(texts)})"
    )


def _key_edits(file: SourceFile, function: Function, seen: SeenMask) -> list[Edit]:
    keys = _keys(function)
    names = {dotted(key) for key in keys}
    bound = bindings(function).get(names.pop() or "", []) if len(names) == 1 else []
    if len(bound) == 1 and isinstance(bound[0], ast.Assign):
        uses = (n for n in nodes_in(function, ast.Name) if n.id == dotted(keys[0]))
        if all(use in keys or use in bound[0].targets for use in uses):
            keys = [bound[0].value]
    return [_widened(file, key, seen) for key in keys]


def _remembering(file: SourceFile, function: Function, seen: SeenMask) -> list[Edit]:
    """Where one mask is kept with no key at all, keep the tree that it was built for."""
    cls = class_around(file, function)
    constructor = cls.method("__init__") if cls else None
    for guard in (node for node in function.body if isinstance(node, ast.If) and not node.orelse):
        tested = {base_of(n) for n in nodes_in(guard.test, ast.Attribute)}
        kept = next((n.attr for n in stores_in(guard, ast.Attribute) if n.attr in tested), None)
        firsts = [n for n in nodes_in(constructor, ast.Attribute) if n.attr == kept]
        if firsts and "_built_for" not in file.text:
            end, key = file.span(guard.test)[1], _hashable(seen)
            return [
                insert_after(file, file.statement_of(firsts[0]), ["self._built_for = None"]),
                file.edit(end, end, f" or self._built_for != {key}"),
                insert_after(file, guard.body[-1], [f"self._built_for = {key}"]),
            ]
    return []


def _alike(file: SourceFile, patched: Function, seen: SeenMask) -> Iterator[Edit]:
    """Widen the keys of the caches beside it, if they depend on more than the tree's size."""
    tree = seen.tree_name
    for function in ast.iter_child_nodes(file.parents[patched]):
        if isinstance(function, Function) and function is not patched:
            edits = _key_edits(file, function, seen)
            keys = [file.text[edit.start : edit.end] for edit in edits]
            body = "\n".join(map(unparse, function.body))
            name = re.escape(tree)
            sizes = len(re.findall(rf"len\({name}\)|{name}\.(?:shape|size|numel)", body))
            reads = sum(dotted(node) == tree for node in ast.walk(function))
            is_whole = any(_hashable(seen) in key for key in keys)
            if keys and all(tree in key for key in keys) and reads > sizes and not is_whole:
                yield from (edit.model_copy(update={"role": OPTIONAL}) for edit in edits)


def key_patches(run: FailingRun) -> Iterator[MaskPatch]:
    named = {seen.place: seen for seen in run.stale if not seen.tree_name.startswith("<")}
    for seen in named.values():
        file, function = run.source[seen.place.path], seen.place.function(run.source)
        if edits := _key_edits(file, function, seen) or _remembering(file, function, seen):
            alike = list(_alike(file, function, seen))
            others = " The caches beside it get the same." * bool(alike)
            yield MaskPatch(
                title=f"Key the cached mask on the whole tree in {function.name}",
                cause=f"`{function.name}` keeps masks under a key that does not tell trees apart",
                fix=f"Put `{_hashable(seen)}` in the key: only equal trees share a mask." + others,
                edits=edits + alike,
                target=ReplayTarget(seen.place, seen.tree_name),
            )
