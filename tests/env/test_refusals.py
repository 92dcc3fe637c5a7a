"""Every reader refuses what is empty, cut off, deeply nested or oversized, in little memory."""

import gzip
import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vrena_env.arena.level.contents  # noqa: F401 (its libraries take their memory before the cap)
from vrena_env import (
    InputError,
    export_logai,
    import_logs,
    load_arena,
    load_match,
    load_recording,
    save_recording,
)
from vrena_env.storage.documents import Many, Schema, read_json, read_toml, validate
from vrena_env.storage.spreadsheet import read_rows, write_xlsx

DEEP = "[" * 100_000 + "]" * 100_000
WALK = {"time": [0.0, 0.1], "x": [0.0, 1.0], "y": [0.0, 0.0], "z": [0.0, 0.0]}
BOX = "[[box]]\ncentre = [0, 0, 0]\nsize = [9, 9, 9]\n"
GLTF = '{"asset": {"version": "2.0"}, %s}'


def import_log(path):
    return import_logs(path, preset="godot", source="human").recordings


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("arena-v1.glb", load_arena),
        ("recording-v1.parquet", load_recording),
        ("recording-v1.parquet", import_log),
        ("match-v1.parquet", load_match),
        ("logai-session-v1.json", load_recording),
        ("logai-session-v1.json", read_json),
    ],
)
def test_an_empty_or_cut_off_file_or_a_folder_is_refused(stored, tmp_path, refused, name, read):
    whole = (stored / name).read_bytes()
    for kept in 0, 3, len(whole) // 2, len(whole) - 2:
        (tmp_path / name).write_bytes(whole[:kept])
        with refused(name):
            read(tmp_path / name)
    for other in tmp_path, tmp_path / ("x" * 300 + name):
        with refused():
            read(other)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.toml", load_arena),
        ("a.glb", load_arena),
        ("a.obj", load_arena),
        ("a.parquet", load_recording),
        ("a.parquet", load_match),
        ("a.json", load_recording),
        ("a.csv", import_log),
        ("a.xlsx", read_rows),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, refused, name, read):
    with (tmp_path / name).open("wb") as file:
        file.truncate(1 << 30)
    with refused("1024 MB is over the limit"):
        read(tmp_path / name)


TEXTS = [
    ("a.json", read_json, lambda: DEEP, "nested too deeply"),
    ("a.json", read_json, lambda: "9" * 5000, "number is too long"),
    ("a.json", read_json, lambda: "[" + "[]," * 5_000_000 + "0]", "over 1,600,000 values"),
    ("a.toml", read_toml, lambda: f"a = {DEEP}", "nested too deeply"),
    ("a.toml", read_toml, lambda: "#\n" + 'a."b".' * 50_000 + "c = 1", "line 2: a key is nested too deeply"),
    ("a.toml", load_arena, lambda: "version = 0x" + "f" * 5000, "number is too long"),
    ("a.toml", load_arena, lambda: "", "empty"),
    ("a.toml", load_arena, lambda: BOX[:-4], "Mend the TOML"),
    ("a.toml", load_arena, lambda: "box = 3", "at box"),
    ("a.toml", load_arena, lambda: BOX * 10_001, "at box.*10000"),
    ("a.toml", load_arena, lambda: BOX + "[physics]\nreach_m = nan", "at physics.reach_m.*finite"),
    ("a.toml", load_arena, lambda: BOX + "[[spawn]]\nposition = [1e300, 0, 0]", r"spawn\[0\].position"),
    ("a.toml", load_arena, lambda: BOX + "[sectors]\npivot = [0, 0, 0]\nsize = [1e308, 1, 1]", "size"),
    ("a.toml", load_arena, lambda: BOX.replace("9", "1e6") + "[sectors]\nunit_m = 0.1", "too many sectors"),
    ("a.toml", load_arena, lambda: f"level = '{'x' * 300}.glb'", "is missing"),
    ("a.gltf", load_arena, lambda: GLTF % f'"extras": {DEEP}', "nested too deeply"),
    ("a.gltf", load_arena, lambda: GLTF % f'"nodes": [{"{}," * 4_000_000}0]', "over 6,400,000 values"),
    ("a.gltf", load_arena, lambda: GLTF % f'"accessors": [{"0," * 1_000_000}0]', r"at accessors\[0\]"),
    ("a.gltf", load_arena, lambda: GLTF % '"nodes": [{"scale": [NaN, 1, 1]}]', "finite"),
    ("a.obj", load_arena, lambda: "# nothing", "no surfaces"),
    ("a.obj", load_arena, lambda: "v 0 0 0\n" + "f 1 1 1\n" * 2_000_001, "2,000,000 triangles"),
    ("a.obj", load_arena, lambda: "v 0 0 0\nf" + " 1" * 5_000_000, "1,000 corners"),
    ("a.obj", load_arena, lambda: "\n" * 20_000_001, "20,000,000 lines"),
    ("a.obj", load_arena, lambda: "o a\n" * 100_001, "100,000 objects"),
    ("a.json", load_recording, lambda: f'{{"logSections": {DEEP}}}', "nested too deeply"),
    ("a.json", load_recording, lambda: f'{{"logs": [{"{}," * 1_000_000}0]}}', r"at logs\[0\].time"),
    ("a.jsonl", import_log, lambda: f'{{"t": 0}}\n{{"x": {DEEP}}}', "nested too deeply"),
    ("a.jsonl", import_log, lambda: '{"t": 0, "pos": [1, 2, Infinity]}', "pos.z: 'inf'"),
    ("a.jsonl", import_log, lambda: "".join(f'{{"k{n}": 1}}\n' for n in range(5000)), "20,000,000 cells"),
    ("a.csv", import_log, lambda: "", "empty"),
    ("a.csv", import_log, lambda: "t,x,y,z\n0,1e15,0,0\n1,1e15,0,0", "position is not a finite number below"),
    ("a.csv", import_log, lambda: "ab\n" * 4_000_001, "4,000,000 rows"),
    ("a.csv", import_log, lambda: ("ab," * 100 + "\n") * 200_000, "20,000,000 cells"),
    ("a.csv", import_log, lambda: "a" * 99_999, "no columns hold a position"),
    ("a.csv", import_log, lambda: "a," * 17_000, "16,384 columns"),
]


@pytest.mark.parametrize(("name", "read", "text", "message"), TEXTS, ids=[f"{t[0]}: {t[3]}" for t in TEXTS])
def test_bad_text_is_refused(tmp_path, refused, name, read, text, message):
    (tmp_path / name).write_text(text())
    with refused(f"{name}.*{message}"):
        read(tmp_path / name)
    (tmp_path / name).unlink()


def test_a_million_faults_cost_no_more_than_one(refused):
    class Lists(Schema):
        lists: Many[Many[int]]

    with refused(r"at lists\[0\]: .* but it is a table"):
        validate(Lists, {"lists": [{}] * 3_000_000}, "a.json")
    with refused("over 1,000 keys"):
        validate(Lists, dict.fromkeys(map(str, range(2000))), "a.json")


def test_a_gzip_bomb_is_refused(tmp_path, refused):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 250_000) * 2000)
    with refused("over the limit of 128 MB"):
        import_log(tmp_path / "a.csv.gz")


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
FAR_CELLS = "".join(f'<row r="{n}"><c r="ZZZ{n}"><v>1</v></c></row>' for n in range(2, 5000))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("sheet1", lambda xml: f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]>{xml}', "too large to read"),
        ("styles", lambda xml: xml.replace("<fonts", "<a/>" * 5_000_000 + "<fonts"), "too large to read"),
        ("sheet1", lambda xml: xml.replace("</sheetData>", FAR_CELLS + "</sheetData>"), "16,384 columns"),
        ("sheet1", lambda xml: xml[:-40], "no whole XLSX"),
    ],
    ids=range(4),
)
def test_a_workbook_that_stands_for_too_much_is_refused(tmp_path, refused, part, change, message):
    write_xlsx(tmp_path / "good.xlsx", {"a": [[1]]})
    with zipfile.ZipFile(tmp_path / "good.xlsx") as good, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, (change if part in name else str)(good.read(name).decode()))
    with refused(f"a.xlsx.*{message}"):
        read_rows(tmp_path / "a.xlsx")


def long_text(rows):
    """A megabyte in each row, which is stored once."""
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["a" * 1_000_000])


def long_lists(rows, values):
    return pa.FixedSizeListArray.from_arrays(pa.array(np.zeros(rows * values, bool)), values)


@pytest.mark.parametrize(
    ("name", "key", "read"), [("recording", b"vrena", load_recording), ("match", b"vrena_match", load_match)]
)
def test_our_own_parquet_files_are_checked_before_they_are_unpacked(
    stored, tmp_path, refused, name, key, read
):
    good = pq.read_table(stored / f"{name}-v1.parquet")
    header = json.loads(good.schema.metadata[key])
    for columns, text, message in [
        ({"time": pa.nulls(2_000_001, pa.float64())}, json.dumps(header), "over 2,000,000 rows"),
        ({"time": long_text(4)}, json.dumps(header), "column time: it holds text"),
        ({"time": long_text(4000)}, json.dumps(header), "unpacked, it is over the limit"),
        ({"time": long_lists(4, 3)}, json.dumps(header), "column time: give one value"),
        (good, DEEP, "metadata.*nested too deeply"),
        (good, "[1]", "no format version"),
        (good, json.dumps(header | {"version": "2"}), "no format version"),
        (good, json.dumps(header | {"version": 99, "new": 1}), "Upgrade Vrena"),
    ]:
        table = pa.table(columns).replace_schema_metadata()
        with pq.ParquetWriter(tmp_path / "a.parquet", table.schema, store_schema=False) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({key: text})
        with refused(f"a.parquet.*{message}"):
            read(tmp_path / "a.parquet")


def test_a_parquet_log_is_checked_before_it_is_unpacked(tmp_path, refused):
    for columns, message in [
        ({"time": pa.nulls(4_000_001, pa.float64())}, "4,000,000 rows"),
        ({"pos": long_lists(3, 7_000_000)}, "no columns hold a position"),
        ({f"c{n}": pa.nulls(3_000_000, pa.int8()) for n in range(7)}, "20,000,000 cells"),
        ({"time": long_text(4000)}, "unpacked, it is over the limit"),
    ]:
        pq.write_table(pa.table(columns), tmp_path / "a.parquet", store_schema=False)
        with refused(f"a.parquet.*{message}"):
            import_log(tmp_path / "a.parquet")


@pytest.mark.parametrize("encoding", [None, "DELTA_BYTE_ARRAY"])
def test_text_in_a_parquet_log_reads_alike_however_it_is_stored(tmp_path, encoding):
    table = pa.table(WALK | {"player": [{"name": "ann"}] * 2})
    options = {"use_dictionary": False, "column_encoding": {"player.name": encoding}} if encoding else {}
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=1, **options)
    assert [run.info.player for run in import_log(tmp_path / "a.parquet")] == ["ann"]


def test_a_damaged_parquet_footer_never_ends_the_process(tmp_path):
    whole = io.BytesIO()
    pq.write_table(pa.table({"t": [0, 1], "pos": [[1, 2, 3]] * 2}), whole, store_schema=False)
    data, outcomes = whole.getvalue(), set()
    for place in range(len(data) - 8 - int.from_bytes(data[-8:-4], "little"), len(data) - 8):
        (tmp_path / "a.parquet").write_bytes(data[:place] + b"\0" + data[place + 1 :])
        with suppress(InputError):
            outcomes.add(len(import_log(tmp_path / "a.parquet")[0]))
    assert outcomes == {2}


def test_half_a_character_in_a_json_log_is_replaced(tmp_path):
    rows = [{"t": time, "pos": [0, 0, 0], "player": "a\ud800"} for time in (0, 1)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert import_log(tmp_path / "a.json")[0].info.player == "a?"


def test_notes_that_do_not_fit_their_recording_are_refused(stored, tmp_path, refused):
    run = load_recording(stored / "logai-original.json")
    run.info.notes["logai"]["odd_values"] = {"action": [[99, 1]]}
    save_recording(run, tmp_path / "a.parquet")
    with refused("a.parquet: its notes"):
        export_logai(tmp_path / "a.parquet", tmp_path / "a.json")
