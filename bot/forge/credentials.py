"""The credentials for writing. They are kept out of the settings, which every process reads."""

import os
from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from fixers.errors import BadInput
from workers.text import decode


class Credentials(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REPAIR_BOT_", env_ignore_empty=True, frozen=True)

    token: SecretStr | None = None
    token_file: Path | None = None
    app_id: str | None = None
    app_key_file: Path | None = None
    tracker_token: SecretStr | None = None

    @classmethod
    def of_user(cls) -> "Credentials":
        """For a command at a terminal or in CI, where GitHub's own variables count too."""
        found = cls()
        usual = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
        return cls(token=SecretStr(usual)) if usual and not found.are_set else found

    @property
    def are_set(self) -> bool:
        return bool(self.token or self.token_file or self.app_id or self.app_key_file)

    def read_token(self) -> str:
        if self.token_file:
            token = _read(self.token_file)
        else:
            token = self.token.get_secret_value().strip() if self.token else ""
        if not token:
            raise BadInput(
                "There is no token for the forge: set REPAIR_BOT_TOKEN, or REPAIR_BOT_APP_ID "
                "and REPAIR_BOT_APP_KEY_FILE."
            )
        # requests would quote a malformed header, secret and all, in its error.
        if not token.isascii() or not token.isprintable() or " " in token:
            raise BadInput("The forge's token holds spaces or odd characters: copy it again.")
        return token

    def read_app(self) -> tuple[str, str] | None:
        """A GitHub App's id and private key; None where a token is used."""
        if not self.app_id and not self.app_key_file:
            return None
        if not self.app_id or not self.app_key_file:
            raise BadInput("A GitHub App needs both REPAIR_BOT_APP_ID and REPAIR_BOT_APP_KEY_FILE.")
        key = _read(self.app_key_file)
        if key.count("PRIVATE KEY-----") != 2:
            raise BadInput(f"{self.app_key_file} is no whole private key: use the App's .pem file.")
        return self.app_id, key


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes(), str(path)).text.strip()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
