"""What the tools answer. It is kept short, since it fills an agent's context."""

from collections import Counter
from typing import Any

from bot.texts.facts import bare_diff
from fixers.problem import Failure
from workers.repair.agents.brief import clipped
from workers.repair.report import Outcome, Report
from workers.runner.trial import Runs
from workers.verify.evidence import Evidence

Reply = dict[str, Any]
_MOST = 10
_LONGEST_TEXT = 1500


def of_reproduction(report: Report) -> Reply:
    reproduced = next((check for check in report.checks if check.name == "reproduced"), None)
    is_plain = reproduced and report.outcome == Outcome.NO_FIX
    return {
        "outcome": "reproduced" if is_plain else report.outcome,
        "summary": reproduced.summary if reproduced and is_plain else report.summary,
        "tests": report.tests[:_MOST],
        "failure": report.failure and _failure(report.failure),
        "command": report.command,
        "device": report.environment and report.environment.device,
    }


def of_explanation(report: Report) -> Reply:
    culprit = report.culprit and {
        "commit": report.culprit.commit.id,
        "subject": report.culprit.commit.subject,
        "evidence": report.culprit.evidence,
        "first_difference": report.culprit.first_difference,
        "diff": clipped(bare_diff(report.culprit.diff), 2 * _LONGEST_TEXT),
    }
    return of_reproduction(report) | {
        "culprit": culprit,
        "upgrade": report.upgrade,
        "divergence": report.divergence,
        "suspects": report.suspects,
        "measurements": report.measurements,
        "notes": report.notes[:_MOST],
    }


def of_repair(report: Report) -> Reply:
    patch = report.patch
    return {
        "outcome": report.outcome,
        "verdict": report.verdict,
        "summary": report.summary,
        "culprit": report.culprit and report.culprit.commit.id,
        "fixers": patch.fixers if patch else [],
        "files": patch.files if patch else [],
        "cause": patch and " ".join(dict.fromkeys(step.root_cause for step in patch.steps)),
        "diff": patch and patch.diff,
        "doubts": report.doubts[:_MOST],
        "choices": [
            {"intent": choice.intent, "summary": choice.summary, "diff": choice.patch.diff}
            for choice in report.choices
        ],
        "suspects": () if patch else report.suspects,
    }


def of_runs(runs: Runs) -> Reply:
    (run,) = runs.runs
    counts = Counter(result.status for result in run.results)
    return {
        **{status: counts[status] for status in ("passed", "failed", "skipped", "xfailed")},
        "failures": [_failure(failure) for failure in run.failures[: _MOST // 2]],
        "unmatched": run.unmatched[:_MOST],
        "obstacle": run.obstacle,
        "timed_out": run.timed_out,
        "seconds": round(run.seconds, 2),
        "device": runs.environment.device,
    }


def of_evidence(evidence: Evidence) -> Reply:
    return {
        "verdict": evidence.verdict,
        "findings": [one.model_dump(exclude_none=True) for one in evidence.findings[: 2 * _MOST]],
        "support": evidence.support,
        "examples": evidence.examples,
        "cured": evidence.cured[:_MOST],
        "broken": evidence.broken[:_MOST],
        "device": evidence.environment and evidence.environment.device,
    }


def _failure(failure: Failure) -> Reply:
    return {
        "test": failure.test,
        "error": clipped(f"{failure.error.type}: {failure.error.message}", _LONGEST_TEXT),
        "frames": [f"{f.path}:{f.line} in {f.function}" for f in failure.frames[:_MOST]],
        "output": failure.output[-_LONGEST_TEXT // 3 :],
    }
