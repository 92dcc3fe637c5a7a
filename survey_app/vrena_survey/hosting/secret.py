"""The secret that opens a study's results."""

import hmac
import os
import secrets
from pathlib import Path

from vrena_env.storage.documents import read_text
from vrena_env.storage.errors import InputError
from vrena_survey.study import SECRET_FILE

SECRET_VARIABLE = "VRENA_SURVEY_SECRET"
LEAST_CHARACTERS = 12


def write_secret(folder: Path) -> None:
    (folder / SECRET_FILE).touch(mode=0o600)
    (folder / SECRET_FILE).write_text(secrets.token_hex(16) + "\n")


def read_secret(folder: Path) -> str | None:
    """The secret from the environment, or else from the study's folder. None if neither has one."""
    source = SECRET_VARIABLE
    secret = os.environ.get(SECRET_VARIABLE, "").strip()
    if not secret:
        if not (folder / SECRET_FILE).exists():
            return None
        source = str(folder / SECRET_FILE)
        secret = read_text(folder / SECRET_FILE).strip()
    if len(secret) < LEAST_CHARACTERS:
        raise InputError(
            f"{source}: the secret is too easy to guess. Use {LEAST_CHARACTERS} or more characters."
        )
    return secret


def matches_secret(secret: str | None, given: str) -> bool:
    """Compare in constant time. Without a secret, nothing matches."""
    return secret is not None and hmac.compare_digest(secret.encode(), given.strip().encode(errors="replace"))
