"""One way to widen one clause, and what is known when choosing it."""

import ast
from dataclasses import dataclass

from fixers.analysis.fakes import is_fake_class
from fixers.analysis.nodes import is_pure
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.assertion.accepted import members
from fixers.assertion.clauses import Clause, Part, clauses_of
from fixers.assertion.state import CheckState, SubjectValue
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.syntax.names import Definition, module_file
from fixers.wording import listed


@dataclass(frozen=True)
class Option:
    clause: Clause
    edits: tuple[Edit, ...]
    new: str
    """The code for what is admitted: a member, a type, a predicate or an equality."""
    admits: frozenset[str]
    accepted: tuple[ast.AST, ...] = ()
    """The members, types or predicates that the check accepted before."""
    aliases: frozenset[str] = frozenset()
    """Other names by which code may refer to the admitted state."""
    still_rejects: str = "every other value"
    needs_evidence: str | None = None
    """Why, unless the code shows that the state is intended, it must not be admitted."""
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    is_fallback: bool = False


@dataclass(frozen=True)
class CheckContext:
    """A failed check, its parsed condition, and the values that it rejected."""

    source: Source
    check: FailedCheck
    whole: Part
    state: CheckState
    failure: Failure
    lab: Lab

    def subject(self, clause: Clause) -> SubjectValue:
        """The value that a clause rejected. Raises `Decline` for one that only tests make."""
        subject = self.state.subjects.get(clause.about)
        if subject is None:
            raise Decline(f"`{clause.about}` could not be evaluated at {self.check.place}.")
        home = module_file(self.source, subject.module)
        if is_fake_class(subject.lineage, home.path if home else None, self.source):
            raise Decline(
                f"The check at {self.check.place} rejects a test's own `{subject.type}`. Product "
                "code is not widened for a fake: use a real object, or a mock with a spec."
            )
        return subject

    def alike(self, clause: Clause) -> list[Clause]:
        """The clauses that accept states of the same subject."""
        every = clauses_of(self.whole)
        return [other for other in every if other.about == clause.about and not other.denies]

    def accepted(self, clause: Clause) -> list[Definition]:
        """The members or types that the check accepts for a clause's subject."""
        return [
            one for other in self.alike(clause) for one in members(self.check, self.source, other)
        ]

    def also(self, clause: Clause, positive: str, negative: str) -> Edit:
        """Let a clause pass in one more case: add `or positive`, or `and negative` if negated."""
        file = self.check.file
        if clause.subject and not is_pure(clause.subject):
            raise Decline(f"Widening {self.check.place} would evaluate `{clause.about}` twice.")
        node, wanted = clause.node, clause.wanted
        parent = file.parents[node]
        outer = file.parents[parent]
        in_chain = isinstance(outer, ast.BoolOp) and isinstance(outer.op, ast.Or) != wanted
        if isinstance(parent, ast.UnaryOp) and in_chain:
            node, wanted, parent = parent, not wanted, outer
        text = f" or {positive}" if wanted else f" and {negative}"
        binds_tighter = isinstance(parent, ast.UnaryOp) or (
            isinstance(parent, ast.BoolOp) and isinstance(parent.op, ast.Or) != wanted
        )
        start, end = file.span(node)
        before, after = file.text[:start].rstrip(), file.text[end:].lstrip()
        is_wrapped = before.endswith("(") and after.startswith(")")
        if binds_tighter and not is_wrapped:
            return file.replace(node, f"({file.code(node)}{text})")
        return file.edit(end, end, text)

    def remainder(self, subject: SubjectValue, admits: frozenset[str]) -> str:
        """What the check goes on rejecting. Raises `Decline` if that would be nothing."""
        if not subject.peers:
            return "every other value"
        rest = self.state.rejected_peers(self.whole, subject) - admits
        if not rest:
            raise Decline(
                f"The check at {self.check.place} rejects nothing but {listed(sorted(admits))}: "
                "widened, it would be always true."
            )
        return listed(peer for peer in subject.peers if peer in rest)
