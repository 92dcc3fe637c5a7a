"""The error that users can mend, and the check for optional dependencies."""

import importlib.metadata
import importlib.util
import re
import sys


class InputError(ValueError):
    """Bad input. The message names the file, the place in it and the mend."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"{purpose} needs {module}, from Vrena's extra [{extra}]. To install it, run: "
            f"{_install_command(extra)}"
        )


def _install_command(extra: str) -> str:
    """The command that installs an extra's packages by name, since `vrena` on PyPI is not this project."""
    try:
        requirements = importlib.metadata.requires("vrena") or []
    except importlib.metadata.PackageNotFoundError:  # It is run from its source, and was never installed.
        return f'pip install ".[{extra}]"'
    found = (re.fullmatch(rf"(.+?) *; extra == .{extra}.", each) for each in requirements)
    packages = " ".join(f'"{each[1]}"' for each in found if each)
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if importlib.util.find_spec("pip") is None:  # uv makes environments without it.
        return f"uv pip install --python {python} {packages}"
    return f"{python} -m pip install {packages}"
