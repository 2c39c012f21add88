"""The flags of `/bot` commands, and the form of a command. `feature.py` lists the commands."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    help: str
    value: str = ""
    """How the help shows its value. A switch has none."""
    is_partial: bool = False
    """A run with this flag leaves the commit's status alone."""


class Verb(NamedTuple):
    name: str
    help: str
    flags: tuple[Flag, ...] = ()
    words: str = ""
    """How the help shows its positional arguments."""
    on_issues: bool = False

    @property
    def usage(self) -> str:
        return f"{self.name} {self.words}".strip()


QA_VERIFY = Flag("--only-qa-verify", "Run only these tests.", "test ID…", is_partial=True)
STAGE_LIST = Flag("--stage-list", "Run only these stages.", '"a, b*"', is_partial=True)
GPU_TYPE = Flag("--gpu-type", "Run only on these GPU types.", '"a, b"', is_partial=True)
BACKEND = Flag("--test-backend", "Run only these backends' stages.", '"a, b"', is_partial=True)
ONLY_MULTI_GPU = Flag("--only-multi-gpu-test", "Run only multi-GPU stages.", is_partial=True)
NO_MULTI_GPU = Flag("--disable-multi-gpu-test", "Leave multi-GPU stages out.", is_partial=True)
ADD_MULTI_GPU = Flag("--add-multi-gpu-test", "Also run the multi-GPU stages.")
EXTRA_STAGE = Flag("--extra-stage", "Also run these stages.", '"a, b*"')
POST_MERGE = Flag("--post-merge", "Also run the post-merge stages.")
NO_FAIL_FAST = Flag("--disable-fail-fast", "Let the other stages go on when one fails.")
NO_REUSE = Flag("--disable-reuse-test", "Also run the stages that have passed on this commit.")
HIGH_PRIORITY = Flag("--high-priority", "Go ahead of the jobs that wait.")
COMMENT = Flag("--comment", "The reason, which is required.", '"why"')
BUG = Flag("--bug", "The bug's id or link; by default, the issue.", "ID")
ON_GPU = Flag("--gpu-type", "The GPU type to run on.", "TYPE")
CHOICES = (
    Flag("--intended", "The culprit's change was meant: update the tests."),
    Flag("--unintended", "The culprit's change was an accident: mend the code."),
    Flag("--pin", "Cap the dependency whose upgrade broke the test."),
    Flag("--loosen", "Loosen a limit that noise crosses."),
    Flag("--restore", "Make a test restore the state that it leaves behind."),
)

ONE_WORD = (BUG, ON_GPU)
"""The other flags that have a value take all the words up to the next flag."""
FREE_TEXT = "[TEXT]"
UNSUPPORTED = ("--debug", "--detailed-log", "--reuse-test", "--skip-test")
"""Flags that people know from other bots. They are no typos, so they get no suggestion."""

RUN_FLAGS = (
    *(QA_VERIFY, STAGE_LIST, GPU_TYPE, BACKEND, ONLY_MULTI_GPU, NO_MULTI_GPU),
    *(ADD_MULTI_GPU, EXTRA_STAGE, POST_MERGE, NO_FAIL_FAST, NO_REUSE, HIGH_PRIORITY),
)
