"""Reads the files that a person names."""

from pathlib import Path

from fixers.errors import BadInput


def read_file(path: Path, name: str | None = None, most: int = -1) -> bytes:
    """The file's bytes, or the first `most`. `name` stands for its path in an error."""
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise BadInput(f"cannot read {name or path}: {error.strerror}.") from None
