"""Searches the lines that make a wrong mask for an edit under which every generated tree fits."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise, product
from operator import attrgetter
from typing import NamedTuple

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.tree_masks.failing_run import FailingRun, MaskReplay
from fixers.analysis.tree_masks.inputs import SHAPES, Input, other_numbers, other_trees
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.syntax.calls import parameters
from fixers.syntax.words import names_in
from fixers.tree_mask.edits import OFF_BY_ONE, SmallEdit, small_edits
from fixers.tree_mask.judging import Judgement, MaskScore, judged
from fixers.tree_mask.rebuild import new_builders
from fixers.tree_mask.variants import Variants

# How many variants go on to the test's tree, to small trees, to large ones, and to the test.
_MOST_VARIANTS, _MOST_KEPT, _MOST_FINALISTS, _MOST_TESTED = 5000, 150, 20, 6
_MOST_EXTENDED = 4
_LOOPS = (ast.For, ast.While, ast.ListComp)


class Scored(NamedTuple):
    score: MaskScore
    runs_less: bool
    """A branch that no longer runs is more likely switched off than mended."""
    cost: float
    variant: SmallEdit
    judgements: list[Judgement]


class Mending(NamedTuple):
    edits: tuple[Edit, ...]
    replay: MaskReplay
    is_rebuilt: bool
    mask: SeenMask | None
    """The same mask of the same call, under the edits."""


_RANK = attrgetter("score", "runs_less", "cost")


class BuilderSearch:
    def __init__(self, run: FailingRun, seen: SeenMask) -> None:
        self._run, self._seen, self.variants = run, seen, Variants(run, seen)
        self._file, self._function = run.source[seen.place.path], seen.place.function(run.source)
        twins = (one for one in run.masks if one.snapshot is seen.snapshot)
        wrong = (one.name for one in twins if one.fit and one.fit.all_errors and one.fit.view.width)
        self._faulty = {seen.name, *wrong}
        self._trees = [*other_trees(seen.reading, seen.snapshot)]
        numbers = other_numbers(seen.reading, seen.snapshot)
        self._inputs = [self.variants.test, *self._trees]
        self._inputs += [one for one in numbers if self.variants.limits.isdisjoint(one.values)]
        self.tried, self.has_rivals = 0, False

    def best(self, blamed: Sequence[str]) -> Mending | None:
        """One edit, else two, else a rebuild. `blamed` are the lines behind the wrong cells."""
        if not self.variants.watched.outcomes:
            return None
        singles = self._singles(blamed) if self._trees else []
        better = self._improving([*singles, *_combined(singles)])
        if (found := self._winner(better)) or self.has_rivals:
            return found
        seeds = {one.score: one.variant for one in reversed(better)}
        pairs = product([*reversed(seeds.values())][:_MOST_EXTENDED], singles)
        if (found := self._winner(self._improving(_joined(pairs)))) or self.has_rivals:
            return found
        whole = enumerate(new_builders(self._file, self._function, self._seen), 2)
        rebuilt = self._improving(SmallEdit(cost, tuple(edits)) for cost, edits in whole)
        return self._winner(rebuilt, is_rebuilt=True)

    def _singles(self, blamed: Sequence[str]) -> list[SmallEdit]:
        found: dict[tuple[Edit, ...], SmallEdit] = {}
        for file, function in self.variants.functions:
            for statement in nodes_in(function, ast.stmt)[1:]:
                if (line := f"{file.path}:{statement.lineno}") in self.variants.watched.lines:
                    for one in small_edits(file, function, statement, self._seen):
                        cost = one.cost + 0.04 * (line not in blamed)
                        found.setdefault(one.edits, one._replace(cost=cost))
        return sorted(found.values(), key=lambda one: one.cost)

    def _improving(self, variants: Iterable[SmallEdit]) -> list[Scored]:
        """Those that do better than the code as it is in the failing call, best first."""
        allowed = [one for one in variants if not self._overrides_an_option(one)]
        scored = self._scored(allowed[:_MOST_VARIANTS], self._inputs[:1])
        self.tried += len(scored)
        before = self.variants.watched.outcomes[0]
        start = judged(self._seen, self._faulty, self.variants.test, before, before).score
        return sorted((one for one in scored if one.score < start), key=_RANK)

    def _scored(self, variants: list[SmallEdit], inputs: list[Input]) -> list[Scored]:
        if not variants:
            return []
        repeats = self.variants.repeat(inputs, variants)
        known = {
            (at, number): judged(
                self._seen,
                self._faulty,
                inputs[at],
                *(repeats.outcomes[n] for n in (repeats.rows[0][at], number)),
            )
            for at, number in {key for row in repeats.rows[1:] for key in enumerate(row)}
        }
        scored = []
        for variant, row in zip(variants, repeats.rows[1:], strict=False):
            if each := [known[key] for key in enumerate(row)]:
                score = MaskScore(*map(sum, zip(*(one.score for one in each), strict=True)))
                runs_less = any(one.runs_less for one in each)
                scored.append(Scored(score, runs_less, variant.cost, variant, each))
        return scored

    def _overrides_an_option(self, variant: SmallEdit) -> bool:
        """Whether it edits code that makes the mask more than the closure, which has no oracle."""
        options = {name for name, default in parameters(self._function).items() if default}
        options -= {self._seen.tree_name}
        limits = {name.rpartition(".")[2] for name in self.variants.limits}
        branches = nodes_in(self._function, ast.If, ast.IfExp, ast.While) if options else []
        tests = (node.test for node in branches)  # type: ignore[attr-defined]
        chosen = [test for test in tests if options & variable_names(test)]
        spans = [self._file.span(test) for test in chosen]
        # An option that is off, and asked about cell by cell, could be bypassed from any line.
        in_loops = (
            t for t in chosen if any(isinstance(n, _LOOPS) for n in self._file.ancestors(t))
        )
        if variant.cost > OFF_BY_ONE and any("None" in unparse(test) for test in in_loops):
            return True
        for edit in variant.edits:
            file = self._run.source[edit.path]
            lines = file.lines[file.line_of(edit.start) - 1 : file.line_of(edit.end)]
            if variant.cost > OFF_BY_ONE and limits & names_in(" ".join([edit.text, *lines])):
                return True
            if file is self._file and any(edit.start < b and a < edit.end for a, b in spans):
                return True
        return False

    def _winner(self, scored: list[Scored], is_rebuilt: bool = False) -> Mending | None:
        right = [one.variant for one in scored if not one.score.misses]
        variants = self.variants.keep_limits(right[:_MOST_KEPT])
        small = [one for one in self._inputs if len(one.trees[0]) <= max(11, len(self._seen.tree))]
        for inputs in (small, self._inputs):
            scored = self._scored(variants, inputs)
            scored = [one for one in scored if not any(j.is_fatal for j in one.judgements)]
            scored.sort(key=attrgetter("cost") if is_rebuilt else _RANK)
            variants = [one.variant for one in scored[:_MOST_FINALISTS]]
        outputs = [[j.outputs for j in one.judgements] for one in scored]
        distinct = [one for at, one in enumerate(scored) if outputs.index(outputs[at]) == at]
        for at, one in enumerate(distinct[:_MOST_TESTED]):
            if (after := self._run.masks_with(one.variant.edits, self._seen)) is not None:
                rivals = [r.variant for r in distinct[at + 1 :] if r.score == one.score]
                cure = (self._run.masks_with(r.edits, self._seen) for r in rivals[:_MOST_TESTED])
                self.has_rivals = not is_rebuilt and any(masks is not None for masks in cure)
                return None if self.has_rivals else self._mending(one, after, is_rebuilt)
        return None

    def _mending(self, winner: Scored, after: list[SeenMask], is_rebuilt: bool) -> Mending | None:
        pairs = list(zip(self._inputs, winner.judgements, strict=True))[1 : len(self._trees) + 1]
        right, others = ([i.label for i, j in pairs if j.score.misses == n] for n in (0, 1))
        # A walk to the root is right by construction. A small edit has only the trees to show.
        if not is_rebuilt and len({*SHAPES} & {*right}) < 3:
            return None
        key = attrgetter("place", "name", "snapshot.call")
        mask = next((seen for seen in after if key(seen) == key(self._seen)), None)
        return Mending(winner.variant.edits, MaskReplay(right, [], others), is_rebuilt, mask)


def _combined(singles: list[SmallEdit]) -> Iterator[SmallEdit]:
    seeds = [one for one in singles if one.needs_more][:12]
    pairs = product(seeds, (one for one in singles if one.cost < 2))
    near = ((a, b) for a, b in pairs if abs(a.edits[0].start - b.edits[0].start) < 250)
    return _joined([*combinations(seeds, 2), *combinations(seeds, 3), *near])


def _joined(groups: Iterable[Sequence[SmallEdit]]) -> Iterator[SmallEdit]:
    """Each group as one, if its edits lie apart in one file."""
    for parts in groups:
        edits = sorted((edit for part in parts for edit in part.edits), key=attrgetter("start"))
        if all(a.start < b.start >= a.end and a.path == b.path for a, b in pairwise(edits)):
            yield SmallEdit(sum(part.cost for part in parts) + 2, tuple(edits))
