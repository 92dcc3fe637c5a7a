"""A batch's live arrays are the games' own. Other code asks for copies, so that their layout can change."""

import ast
from pathlib import Path

import numpy as np

from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.match.batch import MatchBatch

ROOT = Path(__file__).parents[2]
GAMES = ROOT / "vrena_env" / "games"
HANDED_OUT = {"observations", "seeds"}


def live_names():
    """The attributes of batches that hold arrays, alone or in a tuple."""
    names = set()
    for batch in RunBatch(1), MatchBatch(1, "ctf", 2):
        for name, value in vars(batch).items():
            parts = value if isinstance(value, tuple) else (value,)
            if parts and all(isinstance(part, np.ndarray) for part in parts):
                names.add(name)
    return names - HANDED_OUT


def uses(source, names):
    """Each expression that takes one of these attributes from something called a batch."""
    return [
        ast.unparse(node)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute)
        and node.attr in names
        and ast.unparse(node.value).endswith("batch")
    ]


def test_only_the_games_touch_the_live_arrays_of_a_batch():
    names = live_names()
    packages = [*ROOT.glob("vrena_*/"), *ROOT.glob("*/vrena_*/")]
    sources = [path for package in packages for path in package.rglob("*.py") if GAMES not in path.parents]
    assert ROOT / "play_app/vrena_play/solo/worlds.py" in sources
    found = {path: uses(path.read_text(encoding="utf-8"), names) for path in sources}
    assert {path: each for path, each in found.items() if each} == {}


def test_a_use_of_a_live_array_is_noticed():
    source = "self._batch.status[0]\nenv.batch.players\nbatch.state\nbatch.player_states()\nrules.players"
    assert sorted(uses(source, live_names())) == ["batch.state", "env.batch.players", "self._batch.status"]
