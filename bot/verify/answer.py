"""The gate's evidence as a command's answer: text, JSON and an exit status."""

from bot.local.terminal import print_fields
from workers.verify.evidence import Evidence, Verdict


def exit_status(evidence: Evidence, strict: bool) -> int:
    if strict:
        return int(evidence.verdict != Verdict.SUFFICIENT)
    return int(evidence.verdict == Verdict.INSUFFICIENT)


def evidence_fields(evidence: Evidence) -> dict[str, object]:
    """Without the result of each related test, which may be thousands."""
    culprit = evidence.culprit.commit.id if evidence.culprit else None
    return evidence.model_dump(mode="json", exclude={"before", "after"}) | {"culprit": culprit}


def show_evidence(evidence: Evidence) -> None:
    findings = [finding.sentence for finding in evidence.findings]
    print_fields({"Verdict": evidence.verdict, "Findings": findings, "Cured": list(evidence.cured)})
