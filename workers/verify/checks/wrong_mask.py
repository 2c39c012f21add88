"""A tree mask that the patch makes right only for the test's tree, as the oracle shows."""

from collections.abc import Iterator

from fixers.analysis.tree_masks.oracle import disprove_mask
from fixers.analysis.tree_masks.places import may_make_a_mask, place_of
from workers.trials.lab import BaseLab
from workers.verify.context import RunContext
from workers.verify.evidence import Finding


def check(context: RunContext) -> Iterator[Finding]:
    diff, failure = context.diff, context.old_failure
    places = (
        place_of(file.old, file.old_functions[name])
        for file in diff.parsed
        if not file.is_test
        for name in file.functions.get("changes", ())
    )
    if not (failure and any(may_make_a_mask(place, diff.before) for place in places)):
        return
    lab = BaseLab(context.harness, context.goal)
    if found := disprove_mask(diff.before, diff.after, failure, lab):
        place, text = found
        line = place.function(diff.after).lineno
        yield Finding(check="wrong-mask", level="blocks", path=place.path, line=line, text=text)
