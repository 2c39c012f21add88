"""What commands bring to the forge worker."""

from bot.commands.reading import READ_COMMAND, handle_reading, on_comment
from bot.commands.replies import REPLY, handle_reply
from bot.commands.review.job import REVIEW, handle_review
from bot.commands.runs.pipeline import FAIL_FAST, RUN, handle_fail_fast, handle_run
from bot.commands.runs.verbs import DECISION, handle_decision, on_close
from bot.service.feature import Feature

FEATURE = Feature(
    handlers={
        READ_COMMAND: handle_reading,
        REPLY: handle_reply,
        RUN: handle_run,
        FAIL_FAST: handle_fail_fast,
        DECISION: handle_decision,
        REVIEW: handle_review,
    },
    hooks={"comment": on_comment, "pull_closed": on_close},
)
