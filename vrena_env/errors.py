"""The error that users can mend, and the check for optional dependencies."""

import importlib.util


class InputError(ValueError):
    """Bad input. The message names the file, the place in it and the mend."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs {module}, which is not installed. "
            f'In the Vrena checkout, run: pip install ".[{extra}]"'
        )
