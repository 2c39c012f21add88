"""Says why git does not take a folder for a checkout."""

import os
import re
import shlex
from pathlib import Path

from fixers.errors import BadInput

_OTHER_OWNER = re.compile(r"(?:dubious ownership in repository at |unsafe repository \()'(.*)'")
_NONE = ("not a git repository (", "this operation must be run in a work tree")


class NoCheckout(BadInput):
    """The folder is in none, as opposed to one that cannot be used."""


def refusal(folder: Path, reason: str) -> BadInput:
    """`reason` is git's."""
    if owned := _OTHER_OWNER.search(reason):
        return BadInput(
            f"another user owns {owned[1]}: run this as that user, or if you trust them, "
            f"run `git config --global --add safe.directory {shlex.quote(owned[1])}`."
        )
    if folder.is_dir() and not reason.startswith(_NONE):
        return BadInput(f"git cannot open {folder} ({reason}): mend that, or use --repo.")
    # git passes over a `.git` that it may not read.
    for own in (parent / ".git" for parent in (folder.absolute(), *folder.absolute().parents)):
        if os.path.isdir(own) and not os.access(own, os.R_OK | os.X_OK):
            return BadInput(f"you may not read {own}: run this as its owner, or in your own clone.")
    return NoCheckout(f"{folder} is not in a git checkout: name one with --repo.")
