"""The words that pages show for the store's own: outcomes, states, kinds and stages."""

import re

from workers.repair.report import Outcome
from workers.verify.evidence import Verdict

DRAFT = "draft"
"""A `fixed` job whose patch has doubts."""

OUTCOMES = {
    "Repairs": (Outcome.FIXED, DRAFT, *(one for one in Outcome if one is not Outcome.FIXED)),
    "Verified patches": tuple(Verdict),
    "Waivers": ("removed", "kept", "waived", "not_waived"),
    "Test runs": ("success", "failure"),
    "Rebases": ("rebased", "current", "left", "withdrawn"),
}
"""Those of the jobs that people ask for."""

_LABELS = {
    "catch_up": "Catch up with the forge",
    "command_reply": "Answer a command",
    "decision": "Decide a pull request's status",
    "dispatch": "Act on events",
    "fail_fast": "Stop a failed run",
    "fix": "Repair in a checkout",
    "poll": "Poll the forge",
    "poll_runs": "Poll CI runs",
    "poll_tracker": "Poll a tracker",
    "read_queued": "Read the merge queue",
    "ticket": "Repair a ticket",
    "ticket_news": "Update the ticket's comment",
    "tool_posted": "An editor's request",
    "triage_run": "Triage a CI run",
    "upkeep": "Recheck a pull request",
    "verify_posted": "Verify",
    "waiver_tick": "Schedule waiver sweeps",
}


def label(word: str) -> str:
    return _LABELS.get(word) or word.replace("_", " ").capitalize()


def in_words(text: str) -> str:
    """The bot's own sentence about an ending, such as `Ended: no_fix.`"""
    return re.sub(r"(?i)\bended(?::| as) \w+", lambda ending: ending[0].replace("_", " "), text)
