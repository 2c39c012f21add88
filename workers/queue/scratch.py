"""One scratch folder for each worker, which also removes those that killed processes left."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fixers.errors import BadInput
from workers.scratch import remove_abandoned, scratch_folder

_SWEEP_SECONDS = 5


@contextmanager
def own_scratch() -> Iterator[None]:
    """Makes the folder the home of this process's temporary files, and of its children's."""
    root = Path(os.environ.get("TMPDIR") or tempfile.gettempdir()).absolute()
    over = threading.Event()
    with ExitStack() as stack:
        try:
            folder = stack.enter_context(scratch_folder("worker", root))
        except OSError as error:
            raise BadInput(
                f"cannot make a scratch folder: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None
        tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
        threading.Thread(target=_sweep, args=(root, over), name="scratch", daemon=True).start()
        try:
            yield
        finally:
            over.set()
            tempfile.tempdir = os.environ["TMPDIR"] = str(root)


def _sweep(root: Path, over: threading.Event) -> None:
    while not over.wait(_SWEEP_SECONDS):
        remove_abandoned(root)
