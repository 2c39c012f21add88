"""Runs variants of a builder by the thousand, inside one run of the failing test."""

import ast
from collections.abc import Sequence

from fixers.analysis.tree_masks.failing_run import FailingRun
from fixers.analysis.tree_masks.inputs import Input, other_limits
from fixers.analysis.tree_masks.masks import flattened
from fixers.analysis.tree_masks.replay import Repeats, fits_in, repeat
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.source import SourceFile
from fixers.syntax.names import Function, first_line
from fixers.tree_mask.edits import SmallEdit


class Variants:
    """Repeats the call that made one faulty mask. Any function that it calls may be edited."""

    def __init__(self, run: FailingRun, seen: SeenMask) -> None:
        self._run, self._seen = run, seen
        ran = ((run.source[place.path], place.function(run.source)) for place in run.places)
        self.functions = [(file, node) for file, node in ran if _is_outermost(file, node)]
        self.test = Input("", {}, seen.reading.trees)
        self._chains = [*other_limits(seen.reading, seen.snapshot)]
        self.watched = self.repeat([self.test, *self._chains])
        lows = range(0, len(self._chains) * bool(self.watched.outcomes), 2)
        self.limits = {self._chains[at].label for at in lows if self._is_a_limit(at)}
        """The numbers that keep nodes from seeing far ancestors, as a window does."""

    def repeat(self, inputs: Sequence[Input], variants: Sequence[SmallEdit] = ()) -> Repeats:
        units = [_unit(file, function) for file, function in self.functions]
        sent = []
        for variant in variants:
            edit = variant.edits[0]
            starts = {n: start for n, (unit, start) in enumerate(units) if unit[0] == edit.path}
            at = max((n for n in starts if starts[n] < edit.start), key=starts.__getitem__)
            spans = [(e.start - starts[at], e.end - starts[at], e.text) for e in variant.edits]
            # Edits in two functions are not tried together.
            sent.append((at, spans if spans[-1][1] <= len(units[at][0][3]) else []))
        run, seen = self._run, self._seen
        code = {"FUNCTIONS": [unit for unit, _ in units], "VARIANTS": sent, "LOCAL": seen.name}
        return repeat(run.lab, run.source, (), seen.place, inputs, CALL=seen.snapshot.call, **code)

    def keep_limits(self, variants: list[SmallEdit]) -> list[SmallEdit]:
        """Those under which each limit still has an effect."""
        chains = [one for one in self._chains if one.label in self.limits]
        if not (chains and variants):
            return variants
        repeats = self.repeat(chains, variants)
        masks = ([self._cells(repeats, number) for number in row] for row in repeats.rows[1:])
        pairs = zip(variants, masks, strict=False)
        return [one for one, row in pairs if all(map(list.__ne__, row[::2], row[1::2]))]

    def _cells(self, repeats: Repeats, outcome: int) -> list[object]:
        array = repeats.outcomes[outcome].arrays.get(self._seen.name)
        return flattened(array.cells) if array else []

    def _is_a_limit(self, at: int) -> bool:
        numbers = self.watched.rows[0][at + 1 : at + 3]
        low, high = (self._cells(self.watched, number) for number in numbers)
        if len(low) != len(high) or len({b for a, b in zip(low, high, strict=True) if a != b}) != 1:
            return False
        outcomes = (self.watched.outcomes[number] for number in numbers)
        fits = (fits_in(outcome, self._chains[at], [self._seen.name])[0] for outcome in outcomes)
        before, after = (sum(fit.errors for fit in batch) if batch else 999 for batch in fits)
        return after < before


def _is_outermost(file: SourceFile, function: Function) -> bool:
    return not any(isinstance(outer, Function) for outer in file.ancestors(function))


def _unit(file: SourceFile, function: Function) -> tuple[tuple[str, int, str, str], int]:
    """A function as the probe takes it, and the offset in its file at which that text starts."""
    first, owner = first_line(function), file.parents[function]
    head = "if 1:\n" * bool(file.indent(first))
    head = f"class {owner.name}:\n" if isinstance(owner, ast.ClassDef) else head
    text = "".join(file.lines[first - 1 : function.end_lineno])
    return (file.path, first, function.name, head + text), file.offset(first) - len(head)
