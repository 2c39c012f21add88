"""Calls a patched function with generated trees, and compares its masks with their closures."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.masks import best_fit, views_of
from fixers.analysis.tree_masks.places import FunctionPlace
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.analysis.tree_masks.trees import Array, DraftTree, generated
from fixers.frozen import Frozen
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function, dotted
from fixers.syntax.values import probe_code


class ReplayTarget(NamedTuple):
    """The function to call again with generated trees."""

    place: FunctionPlace
    subject: str | None
    """Where it finds the tree: a parameter, or an attribute of one. None if it takes no tree."""
    getters: tuple[str, ...] = ()
    """Expressions that give a mask which is built on demand."""


class MaskReplay(NamedTuple):
    """The names of the generated trees, by outcome."""

    right: list[str]
    wrong: list[str]
    refused: list[str]
    """The function raised, as it does for a tree that its buffers cannot hold."""
    seen_right: bool = False
    """Whether the failing tests, under the patch, showed the mask with the right cells."""
    masks: frozenset[str] = frozenset()
    """The expressions that were compared."""


class _ReplayedCall(Frozen):
    arrays: dict[str, Array] = {}
    error: str = ""


def builder_subject(function: Function, seen: SeenMask) -> str | None:
    """Where a builder is given its tree. A local tree is most likely a copy of an argument."""
    names = seen.aliases if "[" in seen.tree_name else (seen.tree_name, *seen.aliases)
    return next((name for name in names if name.partition(".")[0] in parameters(function)), None)


def setter_subject(function: Function, tree: str) -> str | None:
    """The parameter from which alone a method sets the attribute `tree`, such as `self.parents`."""
    given = set(parameters(function))
    values = (n.value for n in nodes_in(function, ast.Assign) if dotted(n.targets[0]) == tree)
    sources = [variable_names(value) & given for value in values]
    return next((n for n in parameters(function) if n != "self" and {n} in sources), None)


def replay(
    lab: RunsTests,
    source: Source,
    edits: Sequence[Edit],
    target: ReplayTarget,
    tree: DraftTree,
    names: set[str],
) -> MaskReplay:
    """The trees are written as `tree` is. `names` are the masks to compare."""
    result = MaskReplay([], [], [], masks=frozenset(names))
    if target.subject is None:
        return result
    trees = generated(len(tree))
    written = [tree.written(parents) for parents in trees.values()]
    constants = {"SUBJECT": target.subject, "TREES": written, "GETTERS": list(target.getters)}
    code = f"{probe_code(__package__, 'survey')}\n{probe_code(__package__, 'replay', **constants)}"
    probe = target.place.probe(source.after(edits), code, "call")
    values = [o.value for o in lab.trial(edits, probes=[probe]).observations if not o.error]
    calls = TypeAdapter(list[_ReplayedCall]).validate_python(values[0]) if values else []
    for (label, parents), call in zip(trees.items(), calls, strict=False):
        masks = [call.arrays[name] for name in names & set(call.arrays)]
        fits = [best_fit(views_of(m), DraftTree(parents, tree.form)) for m in masks if m.cells]
        if call.error:
            (result.wrong if "overflow" in call.error.lower() else result.refused).append(label)
        elif fits:
            is_right = all(fit and not fit.errors for fit in fits)
            (result.right if is_right else result.wrong).append(label)
    return result
