"""Decides which of the checks that a remark may mean is dead, and proposes its removal."""

from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.checks import Guard
from fixers.analysis.dead_checks.prove import Proof, Prover, Relation, Unproved
from fixers.analysis.remarks import Suspect
from fixers.dead_check import wording
from fixers.dead_check.observe import Observed, observe, relations
from fixers.dead_check.removal import removal
from fixers.lab import Lab
from fixers.proposal import Proposal
from fixers.source import Source

_MOST_SUSPECTS = 6
_MOST_RELATIONS = 3
_TIE = 0.3


class Finding(NamedTuple):
    suspect: Suspect
    proof: Proof
    relation: Relation | None = None


def judge(fixer: str, suspects: list[Suspect], source: Source, lab: Lab) -> Iterator[Proposal]:
    prover, best = Prover(source), suspects[0]
    close = [best, *(s for s in suspects[1:_MOST_SUSPECTS] if s.wording >= 1 or _ties(s, best))]
    answers = [(suspect, prover.prove(suspect.check)) for suspect in close]
    found = [Finding(s, proof) for s, proof in answers if isinstance(proof, Proof)]
    found = [finding for finding in found if _is_meant(finding, best)] or [
        finding
        for suspect in close
        for relation, proof in relations(suspect.check, prover)
        if _is_meant(finding := Finding(suspect, proof, relation), best)
    ]
    if not found:
        # Of two checks that read alike, a reviewer means the later one.
        tied = [pair for pair in answers if _ties(pair[0], best)]
        suspect, answer = max(tied, key=lambda pair: pair[0].check.lines[0])
        lab.decline(_stays(suspect.check, answer.why if isinstance(answer, Unproved) else ""))
        return
    first = found[0]
    check = first.suspect.check
    for rival in (f.suspect for f in found if f.suspect.check != check):
        if _ties(rival, first.suspect):
            lab.decline(
                f"The ticket fits {check.place} and {rival.check.place} alike: give the line."
            )
            return
    observed = None
    if first.relation:
        first, observed = _observed([f for f in found if f.suspect.check == check], source, lab)
    if isinstance(observed, Unproved):
        lab.decline(_stays(check, observed.why))
    elif proposal := _proposal(fixer, source, check, first.proof, observed):
        yield proposal
    else:
        lab.decline(_stays(check, "it cannot fire, but its layout needs an edit by hand"))


def _observed(
    findings: list[Finding], source: Source, lab: Lab
) -> tuple[Finding, Observed | Unproved]:
    """The first relation that held; any one of them is enough. Else why the last did not."""
    for finding in findings[:_MOST_RELATIONS]:
        assert finding.relation
        answer = observe(finding.suspect.check, finding.relation, source, lab)
        if isinstance(answer, Observed):
            break
    return finding, answer


def _is_meant(finding: Finding, best: Suspect) -> bool:
    """A remark also cites the earlier check, which may fit its words or a drifted line better."""
    suspect = finding.suspect
    if _ties(suspect, best):
        return True
    cited = best.check.function is suspect.check.function and any(
        line in best.check.lines for line in finding.proof.grounds
    )
    return cited and (suspect.wording >= best.wording - 1 or not best.is_pinned)


def _ties(suspect: Suspect, best: Suspect) -> bool:
    return suspect.score >= best.score - _TIE


def _stays(check: Guard, why: str) -> str:
    return f"`{check.header}` at {check.place} stays: {why}."


def _proposal(
    fixer: str, source: Source, check: Guard, proof: Proof, observed: Observed | None
) -> Proposal | None:
    edits = removal(source, check, wording.comment(check, proof, observed))
    if not edits:
        return None
    name, grounds = check.function.name, proof.given(check)
    doubts, notes = list(proof.doubts), wording.neighbours(check) + wording.leftover(check)
    shown = ""
    if observed:
        given = f"`{observed.relation}`"
        grounds = f"{grounds} and {given}" if proof.grounds else given
        shown = f"{wording.evidence(observed)} "
        doubts.append(
            f"{given} was observed, not proved: a caller that breaks it gets no error now."
        )
        notes += [
            f"No test reaches {site.place}, which gets the arguments as an observed call does."
            for site in observed.unreached
        ]
    title = f"Remove a dead check from {name}"
    tidied = ", and drop what only it used" if len(edits) > 1 else ""
    return Proposal(
        fixer=fixer,
        title=title if len(title) <= 70 else "Remove a dead check",
        root_cause=f"`{check.header}` at {check.place} cannot fire, given {grounds}.",
        fix=f"Replace the check in `{name}` with a comment that says why none is needed{tidied}.",
        edits=tuple(edits),
        proof=f"{shown}z3 shows that it cannot fire, given {grounds}. {wording.ASSUMPTIONS}",
        doubts=tuple(doubts),
        notes=tuple(notes),
    )
