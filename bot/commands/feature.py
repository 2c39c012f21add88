"""Every `/bot` command and its jobs. The parser and the help are both made from this table."""

from functools import partial

from bot.commands import answers, repairs
from bot.commands.grammar import (
    BUG,
    CHOICES,
    COMMENT,
    FREE_TEXT,
    ON_GPU,
    RUN_FLAGS,
    Verb,
)
from bot.commands.merge_queue import READ_QUEUED, handle_queued, on_push
from bot.commands.reading import READ_COMMAND, Commands, handle_reading, on_comment
from bot.commands.replies import REPLY, handle_reply
from bot.commands.review.job import REVIEW, handle_review, review
from bot.commands.runs import verbs as runs
from bot.commands.runs.pipeline import FAIL_FAST, RUN, handle_fail_fast, handle_run
from bot.service.feature import Feature

COMMANDS: Commands = {
    Verb("run", "Test the head commit, in place of any earlier run.", RUN_FLAGS): runs.run,
    Verb("kill", "Stop the jobs that commands have started here.", on_issues=True): runs.kill,
    Verb("skip", "Pass the head commit untested.", (COMMENT,)): runs.skip,
    Verb(
        "reuse-pipeline", "Let a full run of an identical tree vouch for the head commit."
    ): runs.reuse_pipeline,
    Verb(
        "fix",
        "Repair an issue, a pull request's failing tests, or the check that a remark is on.",
        CHOICES,
        words=FREE_TEXT,
        on_issues=True,
    ): repairs.fix,
    Verb("review", "Write Dev and QA summaries of the pull request.", (ON_GPU,)): review,
    Verb("rebase", "Prove the bot's own pull request again on the newest base."): repairs.rebase,
    Verb(
        "waive",
        "Open a pull request that waives tests which fail on the base.",
        (BUG, ON_GPU),
        "[TEST…]",
        on_issues=True,
    ): repairs.waive,
    Verb(
        "unwaive",
        "Retest waived tests, and open a pull request that gives back those that pass.",
        (BUG,),
        "[TEST…]",
        on_issues=True,
    ): repairs.unwaive,
    Verb(
        "status", "Show the jobs that commands have started here.", on_issues=True
    ): answers.status,
    Verb("help", "Show this help.", on_issues=True): answers.show_help,
}

FEATURE = Feature(
    handlers={
        READ_COMMAND: partial(handle_reading, COMMANDS),
        READ_QUEUED: partial(handle_queued, COMMANDS),
        REPLY: handle_reply,
        RUN: handle_run,
        FAIL_FAST: handle_fail_fast,
        runs.DECISION: runs.handle_decision,
        REVIEW: handle_review,
    },
    hooks={"comment": on_comment, "pull_closed": runs.on_close, "push": on_push},
)
