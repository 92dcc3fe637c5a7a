import json
import shutil

import numpy as np
import pytest

from vrena_env.errors import InputError
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import episode_seeds


def change_manifest(bot, **changes):
    (bot / "bot.json").write_text(json.dumps(json.loads((bot / "bot.json").read_text()) | changes))


def change_arrays(bot, **changes):
    np.savez(bot / "arrays.npz", **dict(np.load(bot / "arrays.npz")) | changes)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda bot: change_manifest(bot, version=9), "format version is 9"),
        (lambda bot: change_manifest(bot, kind="oracle"), "no kind of bot called 'oracle'"),
        (lambda bot: (bot / "bot.json").write_text("[" * 100_000), "nested too deeply"),
        (lambda bot: (bot / "bot.json").write_text("{\n,"), "line 2"),
        (lambda bot: (bot / "arrays.npz").write_bytes(b"PK"), "cannot be read"),
        (lambda bot: change_arrays(bot, success=np.array([print], object)), "cannot be read"),
        (lambda bot: change_arrays(bot, success=np.array([np.inf])), "finite"),
        (lambda bot: change_arrays(bot, sector=np.zeros(3)), "sector is missing or has the wrong shape"),
        (lambda bot: change_arrays(bot, starts=np.array([0, 10**9])), "do not match"),
    ],
)
def test_a_damaged_bot_is_refused_by_name(stored, tmp_path, damage, message):
    bot = shutil.copytree(stored / "bot-lookup-v1", tmp_path / "mine")
    damage(bot)
    with pytest.raises(InputError, match=f"mine.*{message}"):
        load_policy(bot)


def test_purposes_and_seeds_share_no_episode_and_more_episodes_extend_the_same_ones():
    lists = [episode_seeds(seed, 500, purpose) for seed in (0, 1) for purpose in ("record", "compare")]
    assert len({seed for each in lists for seed in each}) == 2000
    assert episode_seeds(0, 10, "record") == lists[0][:10]
