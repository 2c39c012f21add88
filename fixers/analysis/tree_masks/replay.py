"""Checks a mended function against the ancestor closure on generated trees."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter

from fixers.analysis.tree_masks.masks import best_fit, views_of
from fixers.analysis.tree_masks.survey import Place, Sighting
from fixers.analysis.tree_masks.trees import Array, Tree, generated
from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.values import probe_code


class _Call(Frozen):
    arrays: dict[str, Array] = {}
    error: str = ""


class Replay(NamedTuple):
    """The names of the generated trees, by how they fared."""

    right: list[str]
    wrong: list[str]
    refused: list[str]
    """The function raised, as it does for a tree that its buffers cannot hold."""


def replay(
    lab: Lab,
    source: Source,
    edits: Sequence[Edit],
    place: Place,
    subject: str | None,
    getters: Sequence[str],
    sighting: Sighting,
    names: set[str],
) -> Replay:
    """`names` are the masks to compare: results, arguments and attributes."""
    result = Replay([], [], [])
    if subject is None:
        return result
    trees = generated(len(sighting.tree))
    written = [sighting.tree.written(parents) for parents in trees.values()]
    code = (
        probe_code(__package__, "survey")
        + "\n"
        + probe_code(__package__, "replay", SUBJECT=subject, TREES=written, GETTERS=list(getters))
    )
    probe = place.probe(source.after(edits), code, "call")
    seen = [o.value for o in lab.trial(edits, probes=[probe]).observations if not o.error]
    calls = TypeAdapter(list[_Call]).validate_python(seen[0]) if seen else []
    for (label, parents), call in zip(trees.items(), calls, strict=False):
        tree = Tree(parents, sighting.tree.form)
        masks = [call.arrays[name] for name in names & set(call.arrays)]
        fits = [best_fit(views_of(mask), tree) for mask in masks if mask.cells]
        if call.error:
            (result.wrong if "overflow" in call.error.lower() else result.refused).append(label)
        elif fits:
            (result.right if all(fit and not fit.errors for fit in fits) else result.wrong).append(
                label
            )
    return result
