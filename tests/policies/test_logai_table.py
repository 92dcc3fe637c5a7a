"""The Log AI tool's lookup tables: what is refused, and what comes back."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vrena_env import load_arena
from vrena_policies import load_bot
from vrena_policies.bot import amended, new_bot
from vrena_policies.navigators.directions import unit
from vrena_policies.navigators.lookup import logai
from vrena_policies.navigators.lookup.table import Lines, Table


@pytest.fixture
def text(stored):
    return (stored / "logai-table-v1.json").read_text()


def edited(*place, to):
    def edit(text):
        inner = document = json.loads(text)
        for key in place[:-1]:
            inner = inner[key]
        inner[place[-1]] = to
        return json.dumps(document)

    return edit


FIRST_LINE = "table", 0, "values", 0, "logLines", 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "empty"),
        (lambda text: text[: len(text) // 2], "line 1"),
        (lambda text: "[1]", "not a lookup table"),
        (lambda text: '{"table":' + "[" * 100_000, "nested too deeply"),
        (lambda text: text + " " * (2 << 20), "over the limit"),
        (edited("table", to=[]), "no lines"),
        (edited("table", to=[0] * 100_000), r"table\[0\]"),
        (edited("mapName", to="x" * 5000), "mapName"),
        (edited(*FIRST_LINE, "time", to=np.nan), "finite|NaN"),
        (edited(*FIRST_LINE, "action", to=7), r"logLines\[0\].action"),
        (edited(*FIRST_LINE, "targetPoint", to=None), "has no targetPoint"),
        (edited(*FIRST_LINE, "playerPosition", "x", to=1e9), "out of range"),
        (edited("vrena", "manifest", "kind", to="ppo"), "has no table"),
        (edited("vrena", "version", to=2), "Upgrade Vrena"),
    ],
)
def test_a_damaged_table_is_refused_by_name(text, tmp_path, refused, monkeypatch, damage, message):
    monkeypatch.setattr(logai, "MAX_MB", 2)
    (tmp_path / "mine.json").write_text(damage(text))
    with refused(f"mine.json.*({message})"):
        load_bot(tmp_path / "mine.json")


def test_the_tools_own_numbers_are_checked_before_they_are_written_again(text, tmp_path, refused):
    path = tmp_path / "Table_Contrast_10_120000.json"
    path.write_text(edited("vrena", to=None)(text))
    bot = load_bot(path)
    for name in [name for name in bot.arrays if name.startswith("logai_")]:
        damaged = replace(bot, arrays=bot.arrays | {name: bot.arrays[name][1:]})
        with refused("Make the bot again"):
            logai.export_table(damaged, tmp_path / "again.json")


def random_lines(count, has_hands, rng):
    """Any of a hand's presses, misses and releases can fall on one row with the other's."""
    action = rng.integers(4, size=(count, 2))
    offset, rotation = rng.uniform(-1, 1, (count, 3, 3)), unit(rng.normal(size=(count, 3, 4)))
    if not has_hands:
        offset[:, :2], rotation[:, :2] = (0, load_arena().physics.eye_m, 0), 0
    return Lines(
        time=rng.uniform(0.02, 0.5, count).cumsum(),
        position=rng.uniform(-100, 100, (count, 3)),
        grounded=rng.random(count) < 0.5,
        press=action >= 2,
        release=action == 1,
        has_target=action == 3,
        target=rng.uniform(-100, 100, (count, 2, 3)) * (action == 3)[..., None],
        offset=offset,
        rotation=rotation,
    )


@given(
    st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=5),
    st.integers(1, 30),
    st.integers(0, 2**32),
)
def test_any_table_comes_back(tmp_path_factory, shapes, unit_m, seed):
    rng, arena = np.random.default_rng(seed), load_arena()
    grid, sections = arena.sectors.with_unit(unit_m), [random_lines(*shape, rng) for shape in shapes]
    table = Table.build(grid, rng.integers(-1, 2, (len(shapes), 3)), rng.random(len(shapes)), sections)
    bot = amended(
        new_bot("lookup", arena, table.arrays()), settings={"sectors": grid.model_dump(mode="json")}
    )
    again = load_bot(logai.export_table(bot, tmp_path_factory.mktemp("table")))
    assert again.manifest == bot.manifest and again.arrays.keys() == bot.arrays.keys()
    for name, values in bot.arrays.items():
        got = again.arrays[name]
        sign = np.sign((got * values).sum(axis=-1, keepdims=True)) if name == "line_rotation" else 1
        assert_allclose(got * sign, values * 1, atol=1e-4, err_msg=name)
