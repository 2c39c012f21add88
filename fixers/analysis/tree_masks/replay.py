"""Calls a function again, with other inputs or other code."""

import ast
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.runs import RunsTests
from fixers.analysis.tree_masks.inputs import Input
from fixers.analysis.tree_masks.masks import Fit, best_fits
from fixers.analysis.tree_masks.places import FunctionPlace
from fixers.analysis.tree_masks.survey import Snapshot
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


class Repeats(Frozen):
    outcomes: list[Snapshot] = []
    rows: list[list[int]] = [[]]
    """The outcome for each input: first of the code as it is, then of each variant."""
    writers: list[str] = []
    """The `path:line` that last changed each cell of the watched array; empty if none did."""
    lines: list[str] = []
    """The lines that the watched call ran."""


def setter_subject(function: Function, tree: str) -> str | None:
    """The parameter from which alone a method sets the attribute `tree`, such as `self.parents`."""
    given = set(parameters(function))
    values = (n.value for n in nodes_in(function, ast.Assign) if dotted(n.targets[0]) == tree)
    sources = [variable_names(value) & given for value in values]
    return next((n for n in parameters(function) if n != "self" and {n} in sources), None)


def repeat(
    lab: RunsTests,
    source: Source,
    edits: Sequence[Edit],
    place: FunctionPlace,
    inputs: Sequence[Input],
    **settings: Any,
) -> Repeats:
    """One run of the failing tests. `settings` are the constants of `probes/replay.py`."""
    code = probe_code(__package__, "replay", INPUTS=[one.values for one in inputs], **settings)
    probe = place.probe(source.after(edits), f"{probe_code(__package__, 'survey')}\n{code}", "call")
    values = [o.value for o in lab.trial(edits, probes=[probe]).observations if not o.error]
    return Repeats.model_validate(values[0]) if values else Repeats()


def fits_in(outcome: Snapshot, given: Input, names: Collection[str]) -> list[list[Fit]]:
    """Of each of these arrays that the call had."""
    arrays = (array for name, array in outcome.arrays.items() if name in names)
    return [best_fits(array, given.trees, outcome.lengths) for array in arrays]


def are_right(fits: list[list[Fit]]) -> bool:
    return bool(fits) and all(batch and not any(fit.errors for fit in batch) for batch in fits)
