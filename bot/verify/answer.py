"""The gate's evidence as a command's answer: an exit status and JSON."""

from workers.verify.evidence import Evidence, Verdict


def exit_status(evidence: Evidence, strict: bool) -> int:
    if strict:
        return int(evidence.verdict != Verdict.SUFFICIENT)
    return int(evidence.verdict == Verdict.INSUFFICIENT)


def evidence_fields(evidence: Evidence) -> dict[str, object]:
    """Without the result of each related test, which may be thousands."""
    culprit = evidence.culprit.commit.id if evidence.culprit else None
    return evidence.model_dump(mode="json", exclude={"before", "after"}) | {"culprit": culprit}
