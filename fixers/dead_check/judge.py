"""Decides which of the checks that a remark may mean is dead, and proposes its removal."""

from collections.abc import Iterator
from typing import NamedTuple

from fixers.analysis.checks import Guard
from fixers.analysis.dead_checks.prove import Proof, Prover, Relation, Unproved
from fixers.analysis.remarks import CheckMatch
from fixers.dead_check import wording
from fixers.dead_check.observe import Observed, observe, relations
from fixers.dead_check.removal import removal
from fixers.lab import Lab
from fixers.proposal import Proposal
from fixers.source import Source
from fixers.syntax.words import title

_MOST_MATCHES = 6
_MOST_RELATIONS = 3
_TIE = 0.3


class ProvedMatch(NamedTuple):
    match: CheckMatch
    proof: Proof
    relation: Relation | None = None


def judge(fixer: str, matches: list[CheckMatch], source: Source, lab: Lab) -> Iterator[Proposal]:
    prover, best = Prover(source), matches[0]
    close = [best, *(s for s in matches[1:_MOST_MATCHES] if s.wording >= 1 or _ties(s, best))]
    answers = [(match, prover.prove(match.check)) for match in close]
    found = [ProvedMatch(s, proof) for s, proof in answers if isinstance(proof, Proof)]
    found = [proved for proved in found if _is_meant(proved, best)] or [
        proved
        for match in close
        for relation, proof in relations(match.check, prover)
        if _is_meant(proved := ProvedMatch(match, proof, relation), best)
    ]
    if not found:
        # Of two checks that read alike, a reviewer means the later one.
        tied = [pair for pair in answers if _ties(pair[0], best)]
        match, answer = max(tied, key=lambda pair: pair[0].check.lines[0])
        lab.decline(_stays(match.check, answer.why if isinstance(answer, Unproved) else ""))
        return
    first = found[0]
    check = first.match.check
    for rival in (f.match for f in found if f.match.check != check):
        if _ties(rival, first.match):
            lab.decline(
                f"The ticket fits {check.place} and {rival.check.place} alike: give the line."
            )
            return
    observed = None
    if first.relation:
        first, observed = _observed([f for f in found if f.match.check == check], source, lab)
    if isinstance(observed, Unproved):
        lab.decline(_stays(check, observed.why))
    elif proposal := _proposal(fixer, source, check, first.proof, observed):
        yield proposal
    else:
        lab.decline(_stays(check, "it cannot fire, but its layout needs an edit by hand"))


def _observed(
    matches: list[ProvedMatch], source: Source, lab: Lab
) -> tuple[ProvedMatch, Observed | Unproved]:
    """The first relation that held; any one of them is enough. Else why the last did not."""
    for proved in matches[:_MOST_RELATIONS]:
        assert proved.relation
        answer = observe(proved.match.check, proved.relation, source, lab)
        if isinstance(answer, Observed):
            break
    return proved, answer


def _is_meant(proved: ProvedMatch, best: CheckMatch) -> bool:
    """Whether the remark means this check, though the earlier one that it cites fits it better."""
    match = proved.match
    if _ties(match, best):
        return True
    cited = best.check.function is match.check.function and any(
        line in best.check.lines for line in proved.proof.grounds
    )
    return cited and (match.wording >= best.wording - 1 or not best.is_pinned)


def _ties(match: CheckMatch, best: CheckMatch) -> bool:
    return match.score >= best.score - _TIE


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
            f"No test reaches {caller.place}, which gets the arguments as an observed call does."
            for caller in observed.unreached
        ]

    tidied = ", and drop what only it used" if len(edits) > 1 else ""
    return Proposal(
        fixer=fixer,
        title=title(f"Remove a dead check from {name}", "Remove a dead check"),
        root_cause=f"`{check.header}` at {check.place} cannot fire, given {grounds}.",
        fix=f"Replace the check in `{name}` with a comment that says why none is needed{tidied}.",
        edits=tuple(edits),
        proof=f"{shown}z3 shows that it cannot fire, given {grounds}. {wording.ASSUMPTIONS}",
        doubts=tuple(doubts),
        notes=tuple(notes),
    )
