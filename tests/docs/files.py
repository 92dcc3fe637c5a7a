"""Blocks that show a file go through the real readers."""

from pathlib import Path

from vrena_env import InputError, import_logs
from vrena_env.arena.arena_file import read_spec
from vrena_env.formats.importing.options import ImportOptions
from vrena_env.storage.documents import read_json, read_toml, validate
from vrena_survey.building.settings import read_settings
from vrena_survey.importing.key_file import read_key_file

READERS = {
    "toml": [
        read_spec,
        lambda path: read_settings(path, {}),
        lambda path: validate(ImportOptions, read_toml(path), path),
    ],
    "json": [lambda path: validate(ImportOptions, read_json(path), path)],
    "csv": [read_key_file, lambda path: import_logs([path], path.stem, preset="godot", source="synthetic")],
}
"""A block in one of these languages must suit one of its readers."""


def read_as_a_file(block):
    path = Path(f"line-{block.line}.{block.language}")
    path.write_text(block.text, encoding="utf-8")
    refusals = []
    for read in READERS[block.language]:
        try:
            return read(path)
        except InputError as refusal:
            refusals.append(str(refusal))
    raise AssertionError("No reader takes it:\n" + "\n".join(refusals))
