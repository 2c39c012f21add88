"""The stand-in for GitHub, which tells when a ticket is pushed or opened, and can break down."""

import time

from tests.forges.github import GitHub
from tests.forges.github_repo import Answer

TIMEOUT = 4
_STAGES = {"git-receive-pack": "pushed", "pulls/create": "opened"}
_WRITES = (*_STAGES, "issues/create-comment", "issues/update-comment")


class ShakyGitHub(GitHub):
    def __init__(self, folder, on_stage):
        """`on_stage` is called when the work is done, while the bot waits for the answer."""
        super().__init__(folder)
        self.server.handle_error = lambda *_: None  # Killed clients hang up.
        self.on_stage = on_stage
        self.is_down = self.stalls_next_write = False

    def strike(self, operation, after_work):
        if after_work and operation in _STAGES:
            self.on_stage(_STAGES[operation])
        if self.is_down:
            raise Answer(503, "Service Unavailable")
        if after_work and self.stalls_next_write and operation in _WRITES:
            self.stalls_next_write = False
            self.lock.release()
            time.sleep(TIMEOUT + 1)
            self.lock.acquire()
            raise Answer(None, "The connection is dropped.")
