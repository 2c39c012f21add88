"""Reads what a run of GitHub Actions left: its failed jobs' logs, and its artifacts."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from bot.forge.client import Forge
from bot.forge.errors import Refused

FILE_BYTES = 64 * 2**20
"""Of one log, one artifact, or one file in it."""
RUN_BYTES = 256 * 2**20
"""Of all that is downloaded and unpacked for one run."""


class RunFile(NamedTuple):
    name: str
    """The job's, with its matrix values; or `artifact/path`."""
    data: bytes


class WorkflowRun:
    """A file that has expired, is damaged or is too large is left out, and named in `skipped`."""

    def __init__(self, forge: Forge, id: int) -> None:
        self.skipped: list[str] = []
        self._api, self._actions = forge.api, f"{forge.path}/actions"
        self._path = f"{self._actions}/runs/{id}"
        self._room = RUN_BYTES

    def failed_logs(self, attempt: int | None = None, job: int | None = None) -> Iterator[RunFile]:
        """Of the newest attempt, unless one is given. With `job`, only that job's."""
        path = f"{self._path}/attempts/{attempt}" if attempt else self._path
        jobs = (
            [self._api.get(f"{self._actions}/jobs/{job}")]
            if job
            else self._api.pages(f"{path}/jobs", "jobs")
        )
        for found in jobs:
            if found["conclusion"] in ("failure", "timed_out"):
                with self._skipping(found["name"]):
                    yield RunFile(found["name"], self._download(f"jobs/{found['id']}/logs"))

    def artifact_files(self, suffix: str = ".xml") -> Iterator[RunFile]:
        """The files so named in the run's artifacts. The smallest artifact is read first."""
        artifacts = self._api.pages(f"{self._path}/artifacts", "artifacts")
        for artifact in sorted(artifacts, key=lambda artifact: artifact["size_in_bytes"]):
            with self._skipping(artifact["name"]):
                self._check(artifact["size_in_bytes"])
                archive = ZipFile(BytesIO(self._download(f"artifacts/{artifact['id']}/zip")))
                yield from self._unpack(archive, artifact["name"], suffix)

    def _unpack(self, archive: ZipFile, artifact: str, suffix: str) -> Iterator[RunFile]:
        for entry in archive.infolist():
            if entry.filename.lower().endswith(suffix):
                with self._skipping(name := f"{artifact}/{entry.filename}"):
                    self._check(entry.file_size)
                    self._room -= entry.file_size
                    with archive.open(entry) as file:
                        yield RunFile(name, file.read(entry.file_size))

    def _download(self, path: str) -> bytes:
        data = self._api.download(f"{self._actions}/{path}", min(FILE_BYTES, self._room))
        self._room -= len(data)
        return data

    def _check(self, size: int) -> None:
        if size > min(FILE_BYTES, self._room):
            raise Refused("It is too large to read.", 413)

    @contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, zlib.error):
            self.skipped.append(f"{name}: It is no whole zip file.")
        except Refused as error:
            if error.status not in (404, 410, 413):
                raise
            why = error if error.status == 413 else "It has expired, or was deleted."
            self.skipped.append(f"{name}: {why}")
