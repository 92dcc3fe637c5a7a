"""The `vrena` command: it parses, calls one function, and prints."""

from vrena_cli.app import main

__all__ = ["main"]
