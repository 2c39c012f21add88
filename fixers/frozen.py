"""The base of every type that crosses a process."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable, strict about unknown fields, and JSON all the way down."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        ser_json_bytes="base64",
        val_json_bytes="base64",
        # A short command uses few of these types, so each is built on first use.
        defer_build=True,
    )
