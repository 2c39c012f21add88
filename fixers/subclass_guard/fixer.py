"""Proposes the renames of overrides that touch only product code."""

from collections.abc import Iterator

from fixers.analysis.overrides.renames import renames
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline


class SubclassGuard:
    """Moves a forbidden override to the hook that its base class calls.

    A base class may forbid an override in `__init_subclass__`, in a metaclass, in a decorator or
    at construction. The hook's name comes from the base's wrapper, its abstract methods, sibling
    classes and the error message. The definition is renamed, with the `super()` calls that would
    now recurse, in every offending subclass and mixin. Nothing else of that name changes.

    It also fixes the reverse: a subclass that still defines an abstract method under its former
    name. That name has ceased to exist, so the subclass's own uses of it follow.

    It declines when a class defines both names, when a subclass would shadow the moved method,
    when a mixin also serves classes outside the hierarchy, when the hook takes other arguments,
    and when the override is not fit to run inside the wrapper: it repeats the wrapper's counting or
    arithmetic, works in another unit, or says that it avoids the wrapper on purpose.
    """

    name = "subclass-guard"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure):
            return
        try:
            for proposal in renames(problem, source, lab, self.name):
                # A class in a test is a fake, which only a drift fixer may touch.
                if not any(source.is_test(edit.path) for edit in proposal.edits):
                    yield proposal
        except Decline as reason:
            lab.decline(str(reason))
