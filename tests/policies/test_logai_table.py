"""The Log AI tool's lookup tables: what is refused, what comes back, and how the tool plays them."""

import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vrena_env import load_arena
from vrena_env.recording.logai.channels import PRESS, RELEASE
from vrena_policies import load_bot, refine
from vrena_policies.bot import amended, new_bot
from vrena_policies.navigators.directions import unit
from vrena_policies.navigators.lookup import logai
from vrena_policies.navigators.lookup.table import Lines, LookupTable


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
        (edited("vrena", "start_times_s", to=[0] * 999), "do not match its sections"),
        (edited("vrena", "version", to=3), "Upgrade Vrena"),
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
    table = LookupTable.build(grid, rng.integers(-1, 2, (len(shapes), 3)), rng.random(len(shapes)), sections)
    bot = amended(
        new_bot("lookup", arena, table.arrays()), settings={"sectors": grid.model_dump(mode="json")}
    )
    again = load_bot(logai.export_table(bot, tmp_path_factory.mktemp("table")))
    assert again.manifest == bot.manifest and again.arrays.keys() == bot.arrays.keys()
    for name, values in bot.arrays.items():
        got = again.arrays[name]
        sign = np.sign((got * values).sum(axis=-1, keepdims=True)) if name == "line_rotation" else 1
        assert_allclose(got * sign, values * 1, atol=1e-4, err_msg=name)


def test_a_table_of_version_2_opens_as_the_one_of_version_1_that_it_was_made_from(stored):
    old = load_bot(stored / "logai-table-v1.json")
    new = load_bot(stored / "logai-table-v2.json")
    assert new.manifest == old.manifest
    for name in "starts", "line_time", "line_position", "line_press", "line_release", "line_target":
        assert_allclose(new.arrays[name] * 1, old.arrays[name] * 1, atol=1e-4, err_msg=name)


def played_by_the_tool(sections):
    """Model the tool's navigator. Return each section's duration, and its actions with their times."""
    played = []
    previous = None
    for lines in sections:
        if previous is None:
            previous = lines[0]
        else:
            previous["time"] = lines[0]["time"] - 0.2  # This changes the table's own line.
        clock_s = 0.0
        actions = []
        for line in lines[1:]:
            interval_s = line["time"] - previous["time"]
            if interval_s >= 0:
                if line["action"]:
                    actions.append((line["action"], clock_s))
                clock_s += interval_s
            previous = line
        played.append((clock_s, actions))
    return played


def actions_of(section):
    """The actions that our navigator takes, in order, with their times from the section's start."""
    return [
        (codes[hand], section.time[row] - section.time[0])
        for row in range(len(section.time))
        for codes, happens in ((RELEASE, section.release), (PRESS, section.press))
        for hand in (0, 1)
        if happens[row, hand]
    ]


@pytest.mark.parametrize("interval_s", [None, 0.2])
def test_the_tool_takes_every_action_when_ours_does(tmp_path, interval_s):
    rng = np.random.default_rng(0)
    arena = load_arena()
    sections = [random_lines(count, True, rng) for count in (6, 1, 4, 9)]
    sections = [replace(each, time=each.time + 100 * number) for number, each in enumerate(sections)]
    assert any(each.press[0].any() for each in sections) and any(each.press[-1].any() for each in sections)
    table = LookupTable.build(arena.sectors, np.zeros((4, 3), int), np.arange(4.0), sections)
    settings = {"sectors": arena.sectors.model_dump(mode="json")}
    bot = amended(new_bot("lookup", arena, table.arrays()), settings=settings)
    (cell,) = json.loads(logai.export_table(bot, tmp_path, interval_s=interval_s).read_text())["table"]

    order = [0, 3, 0, 0, 1, 2, 3, 1]
    played = played_by_the_tool([cell["values"][number]["logLines"] for number in order])
    for turn, (number, (duration_s, actions)) in enumerate(zip(order, played, strict=True)):
        blend_s = 0.2 if turn else 0.0  # The tool first moves the limbs to the new section's pose.
        wanted = [(action, time_s + blend_s) for action, time_s in actions_of(sections[number])]
        assert_allclose(actions, wanted, atol=1e-9)
        assert duration_s == pytest.approx(np.ptp(sections[number].time) + blend_s)


def test_an_export_names_sectors_where_the_tool_would_stop(pilot_runs, tmp_path, caplog):
    logai.export_table(refine(pilot_runs), tmp_path / "full.json", interval_s=0.2)
    assert "navigator" not in caplog.text

    path = logai.export_table(refine(pilot_runs[:1], unit_m=4), tmp_path / "sparse.json")
    assert "too slowly" in caplog.text
    (warning,) = [message for message in caplog.messages if "26 neighbours" in message]
    named = [json.loads(f"[{text}]") for text in re.findall(r"\((.*?)\)", warning)]
    filled = {tuple(cell["key"].values()) for cell in json.loads(path.read_text())["table"]}
    assert len(named) == 5
    for sector, step in itertools.product(named, itertools.product((-1, 0, 1), repeat=3)):
        assert tuple(np.add(sector, step).tolist()) not in filled
