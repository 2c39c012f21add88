"""Checks a mended function against the ancestor closure on generated trees."""

from typing import NamedTuple

from pydantic import TypeAdapter

from fixers.frozen import Frozen
from fixers.lab import Lab
from fixers.source import Source
from fixers.syntax.values import probe_code
from fixers.tree_mask.masks import best_fit, views_of
from fixers.tree_mask.mend import Mend
from fixers.tree_mask.survey import Sighting
from fixers.tree_mask.trees import Array, Tree, generated


class _Call(Frozen):
    arrays: dict[str, Array] = {}
    error: str = ""


class Replay(NamedTuple):
    """The names of the generated trees, by how they fared."""

    right: list[str]
    wrong: list[str]
    refused: list[str]
    """The function raised, as it does for a tree that its buffers cannot hold."""


def replay(lab: Lab, source: Source, mend: Mend, sighting: Sighting, names: set[str]) -> Replay:
    """`names` are the masks to compare: results, arguments and attributes."""
    result = Replay([], [], [])
    if mend.subject is None:
        return result
    trees = generated(len(sighting.tree))
    written = [sighting.tree.written(parents) for parents in trees.values()]
    code = (
        probe_code(__package__, "survey")
        + "\n"
        + probe_code(
            __package__, "replay", SUBJECT=mend.subject, TREES=written, GETTERS=list(mend.getters)
        )
    )
    probe = mend.place.probe(source.after(mend.edits), code, "call")
    seen = [o.value for o in lab.trial(mend.edits, probes=[probe]).observations if not o.error]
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
