"""These two need the network and the gate, which no fixer has, so the repair runs them itself."""

from collections.abc import Iterator

from fixers.lab import Lab
from fixers.problem import Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source


class Model:
    """Asks a language model for a patch, when an endpoint is set and no other fixer has one.

    The model starts from the diagnosis. It can read, search, edit, run tests and ask the gate, and
    it has no shell. See [A model as a fixer](../model.md).
    """

    name = "model"
    kind = Kind.MODEL

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        return iter(())


class Agent(Model):
    """Runs the operator's coding agent, when a command is set and no other fixer has a patch.

    It works in a scratch clone, and what it leaves changed there faces the gate. See
    [Your own agent](../agent.md).
    """

    name = "agent"
