"""A match's own file: a Parquet table with a row for each slot at each tick, and the info as metadata."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vrena_env.documents import check_size, validate
from vrena_env.errors import InputError
from vrena_env.files import PathLike, writing_file
from vrena_env.match.recording import FLAG_STATES, MATCH_CHANNELS, MatchInfo, MatchRecording
from vrena_env.match.state import MOST_PLAYERS
from vrena_env.match.weapons import WEAPON_NAMES
from vrena_env.recording.parquet import MATCH_KEY, MAX_MB, MAX_ROWS, named_columns, numbers_in, read_header

VERSION = 1
_WORDS = {"weapon": WEAPON_NAMES, "flag_state": FLAG_STATES}


def column_names(channel: str, slots: int) -> list[str]:
    """As in a run's file, and `sees_3`, `blue_flag_state`."""
    shape = MATCH_CHANNELS[channel].shape
    if shape == (MOST_PLAYERS,):
        return [f"{channel}_{slot}" for slot in range(slots)]
    return named_columns(
        channel, shape, ("blue_", "red_") if channel.startswith("flag") else ("left_", "right_")
    )


def save_match(match: MatchRecording, path: PathLike, *, force: bool = False) -> None:
    info, rows = match.info, len(match) * match.info.slots
    slots, seats = np.arange(rows) % info.slots, match["seat"].ravel()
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
    header = {"version": VERSION} | info.model_dump(mode="json")
    table = pa.table(columns, metadata={MATCH_KEY: json.dumps(header)})
    with writing_file(path, force=force) as draft:
        pq.write_table(table, draft, compression="zstd", use_dictionary=False, write_page_checksum=True)


def load_match(path: PathLike) -> MatchRecording:
    path = Path(path)
    check_size(path, MAX_MB)
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            info, rows = _info(file.schema_arrow.metadata or {}, path), file.metadata.num_rows
            if not 0 < rows <= MAX_ROWS or rows % info.slots:
                raise InputError(
                    f"{path}: there are {rows:,} rows. It needs one for each of {info.slots} slots "
                    f"at each tick, and {MAX_ROWS:,} at most. Copy the file again."
                )
            known = {name for channel in MATCH_CHANNELS for name in column_names(channel, info.slots)}
            table = file.read([name for name in file.schema_arrow.names if name in known], use_threads=False)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: this is not a whole Parquet file ({error}). Copy it again.") from None
    return MatchRecording(
        info, {name: _channel(table, name, info.slots, path) for name in MATCH_CHANNELS}, path
    )


def _words(codes: np.ndarray, words: list) -> pa.Array:
    return pa.array(words, pa.string()).take(pa.array(codes, mask=codes < 0))


def _info(metadata: dict[bytes, bytes], path: Path) -> MatchInfo:
    if MATCH_KEY not in metadata:
        raise InputError(f"{path}: this is not the recording of a match. Make some with `vrena match --out`.")
    return validate(MatchInfo, read_header(metadata[MATCH_KEY], VERSION, "match", path), path)


def _channel(table: pa.Table, channel: str, slots: int, path: Path) -> np.ndarray:
    shape = MATCH_CHANNELS[channel].shape
    columns = [
        _codes_in(table, name, _WORDS[channel], path) if channel in _WORDS else numbers_in(table, name, path)
        for name in column_names(channel, slots)
    ]
    columns += [np.zeros(len(table), bool)] * (int(np.prod(shape)) - len(columns))
    return np.stack(columns, axis=1).reshape(-1, slots, *shape)


def _codes_in(table: pa.Table, name: str, words: tuple[str, ...], path: Path) -> np.ndarray:
    import pyarrow.compute as pc

    try:
        codes = pc.index_in(pc.utf8_lower(table[name].cast(pa.string())), pa.array(words))
    except (KeyError, pa.ArrowException):
        codes = None
    if codes is None or codes.null_count:
        raise InputError(
            f"{path}, column {name}: every row needs one of {', '.join(words)}. Mend the column."
        )
    return codes.to_numpy()
