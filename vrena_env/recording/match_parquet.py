"""A match's own file: a Parquet table with a row for each slot at each tick, and the info as metadata."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from vrena_env.arena.combat import MOST_PLAYERS, WEAPON_NAMES
from vrena_env.recording.match import FLAG_STATES, MATCH_CHANNELS, MatchInfo, MatchRecording
from vrena_env.recording.parquet import MATCH_KEY
from vrena_env.storage.documents import validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike
from vrena_env.storage.parquet import column_in, named_columns, numbers_in, opened, save_table

VERSION = 1
_WORDS = {"weapon": WEAPON_NAMES, "flag_state": FLAG_STATES}


def column_names(channel: str, slots: int) -> list[str]:
    """The names of a channel's columns, such as `position_x`, `sees_3` or `blue_flag_state`."""
    shape = MATCH_CHANNELS[channel].shape
    if shape == (MOST_PLAYERS,):
        return [f"{channel}_{slot}" for slot in range(slots)]
    prefixes = ("blue_", "red_") if channel.startswith("flag") else ("left_", "right_")
    return named_columns(channel, shape, prefixes)


def save_match(match: MatchRecording, path: PathLike, *, force: bool = False) -> None:
    """Write a match as one Parquet file, which `load_match` and `pandas.read_parquet` open.

    Args:
        match: The match to save.
        path: The file to write.
        force: Whether to replace a file that is already there.
    """
    info = match.info
    rows = len(match) * info.slots
    slots = np.arange(rows) % info.slots
    seats = match["seat"].ravel()
    columns = {
        "time": match["time"].ravel(),
        "slot": slots,
        "player": _words(seats, [seat.player for seat in info.seats]),
        "source": _words(seats, [seat.source for seat in info.seats]),
        "team": _words(slots, [match.team(slot) for slot in range(info.slots)]),
    }
    for channel, values in match.channels.items():
        for name, column in zip(column_names(channel, info.slots), values.reshape(rows, -1).T, strict=False):
            columns[name] = _words(column, list(_WORDS[channel])) if channel in _WORDS else column
    save_table(columns, MATCH_KEY, VERSION, info, path, force=force)


def load_match(path: PathLike) -> MatchRecording:
    """Load a whole match. `load_recordings` gives its lives instead, as ordinary recordings.

    Args:
        path: The match's Parquet file.
    """
    path = Path(path)
    with opened(path) as file:
        if MATCH_KEY not in file.metadata:
            raise InputError(f"{path}: this is not the recording of a match. Make some with `vrena match`.")
        info = validate(MatchInfo, file.header(MATCH_KEY, VERSION), path)
        table = file.read_plain({name for each in MATCH_CHANNELS for name in column_names(each, info.slots)})
    if not len(table) or len(table) % info.slots:
        raise InputError(
            f"{path}: there are {len(table):,} rows. It needs one for each of {info.slots} slots "
            "at each tick. Copy the file again."
        )
    channels = {name: _channel(table, name, info.slots, path) for name in MATCH_CHANNELS}
    return MatchRecording(info, channels, path)


def _words(codes: np.ndarray, words: list) -> pa.Array:
    """A column of text, with the word for each code. A negative code gives a null."""
    return pa.array(words, pa.string()).take(pa.array(codes, mask=codes < 0))


def _channel(table: pa.Table, channel: str, slots: int, path: Path) -> np.ndarray:
    shape = MATCH_CHANNELS[channel].shape
    columns = [
        _codes_in(table, name, _WORDS[channel], path) if channel in _WORDS else numbers_in(table, name, path)
        for name in column_names(channel, slots)
    ]
    absent_slots = int(np.prod(shape)) - len(columns)  # `sees` and `hears` have room for the largest match.
    columns += [np.zeros(len(table), bool)] * absent_slots
    return np.stack(columns, axis=1).reshape(-1, slots, *shape)


def _codes_in(table: pa.Table, name: str, words: tuple[str, ...], path: Path) -> np.ndarray:
    """Read a column of text as indices into `words`, in any letter case."""
    numbers = {word: number for number, word in enumerate(words)}
    parts = []
    for part in column_in(table, name, path).chunks:
        coded = part.dictionary_encode() if pa.types.is_string(part.type) else part
        if pa.types.is_dictionary(coded.type) and not coded.null_count:
            known = [numbers.get(str(word).lower(), -1) for word in coded.dictionary.to_pylist()]
            parts.append(np.array(known, np.int8)[coded.indices.to_numpy()])
    if sum((part >= 0).sum() for part in parts) < len(table):
        raise InputError(
            f"{path}, column {name}: every row needs one of {', '.join(words)}. Mend the column."
        )
    return np.concatenate(parts)
