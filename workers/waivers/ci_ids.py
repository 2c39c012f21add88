"""Reads test ids as a staged CI prints them: behind the stage's name, or inside a wrapper."""

import re
from contextlib import suppress

from workers.waivers.entry import ListEntry, Unreadable, read_entry

# Such as `DGX_H100-4_GPUs-PyTorch-1/`. Its first word is the platform.
_STAGE = r"(?<![\w-])([A-Z]\w{0,60})(?:-\w{1,40}){1,8}-\d{1,3}/"
# pytest's summary puts the way to its root folder in front.
_BEHIND_A_STAGE = re.compile(rf"(?:[\w.]+/)*?{_STAGE}")
_WRAPPER = re.compile(r"(?:[^\[]*::)?test_unittests_v2\[(.+)\]")


def without_stage(test: str) -> str:
    stage = _BEHIND_A_STAGE.match(test)
    return test[stage.end() :] if stage else test


def stage_platform(text: str) -> str | None:
    """The platform of the first stage that a text prints in front of an id."""
    stage = re.search(rf"{_STAGE}[\w/]{{1,400}}\.py::", text)
    return stage[1] if stage else None


def wrapped_entry(test: str) -> ListEntry | None:
    """The unit tests that a wrapper test runs in a pytest of their own."""
    if wrapper := _WRAPPER.fullmatch(test):
        with suppress(Unreadable):
            return read_entry(wrapper[1])
    return None
