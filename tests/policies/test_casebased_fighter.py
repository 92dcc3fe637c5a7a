"""The case-based bot in matches."""

from functools import cache

import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.games.match.senses import MATCH_OBSERVATION_SLICES, SIZE
from vrena_env.locomotion.scales import scales_of
from vrena_env.recording.match_parquet import save_match
from vrena_env.storage.errors import InputError
from vrena_policies.bot import new_bot
from vrena_policies.catalogue import load_fighter, load_policy
from vrena_policies.fighters.casebased import KIND, ROW
from vrena_policies.fighters.matches import play_matches
from vrena_policies.navigators.casebased.memory import to_arrays
from vrena_policies.training import train

FOUNDRY, HERE = load_arena("foundry"), np.array([-6, 1, 16])
# For each state that cases hold, a remembered value and the observation that matches it.
STATES = {
    "health": ({"health": 15}, {"health": 0.15}),
    "weapon": ({"weapon": 1, "drawn": 1}, {"weapon": 1 / 3}),
    "flag": ({"carrying": 1}, {"carrying": 1}),
    "enemies": ({"enemies": 3}, {"other_seen": [1, 1, 1, 0, 0, 0, 0]}),
}


def life(**fields):
    """Six seconds of firing at an enemy to the east, unless `fields` say otherwise."""
    rows = np.zeros(300, ROW)
    usual = {
        "position": HERE,
        "health": 100,
        "enemies": 1,
        "enemy_offset": (12, 0, 0),
        "aiming": 1,
        "trigger": 1,
    }
    for name, value in (usual | {"rows_left": np.arange(300)[::-1]} | fields).items():
        rows[name] = value
    return rows


def staged(*lives, **options):
    rows = np.concatenate(lives)
    bot = new_bot(KIND, FOUNDRY, to_arrays(rows))
    return type(load_fighter(bot, FOUNDRY))(FOUNDRY, bot, **options)


def actions_of(fighter, ticks=70, **fields):
    observations, scales = np.zeros((20, SIZE), np.float32), scales_of(FOUNDRY)
    observations[:, :3] = (HERE - scales.centre) / scales.half_size
    usual = dict.fromkeys(["alive", "health", "since_hit_s", "since_hurt_s", "other_enemy"], 1)
    usual |= {"gaze": (1, 0, 0), "other_seen": np.eye(7)[0], "other_offset": np.tile([0.24, 0.014, 0], 7)}
    for name, value in (usual | fields).items():
        observations[:, MATCH_OBSERVATION_SLICES[name]] = value
    fighter.reset(20, rng := np.random.default_rng(0))
    return np.array([fighter.act(observations, rng) for _ in range(ticks)])


def fires(actions):
    return (actions[..., -2:] > 0).any(axis=-1)


@cache
def duellists_matches():
    duellists = [load_fighter("duellist", "contrast")] * 4
    return [
        each.recording for each in play_matches(duellists, range(3), mode="ctf", time_limit_s=35, recorded=3)
    ]


@pytest.mark.parametrize("state", STATES)
def test_it_holds_fire_in_the_state_in_which_its_player_did(state):
    remembered, observed = STATES[state]
    fighter = staged(life(), life(trigger=0, **remembered))
    assert fires(actions_of(fighter))[-10:].mean() > 0.9
    assert fires(actions_of(fighter, **observed))[-10:].mean() < 0.1


@pytest.mark.parametrize("state", ["health", "weapon", "flag"])
def test_it_takes_the_route_that_its_player_took_in_the_same_state(state):
    remembered, observed = STATES[state]
    east, calm = np.outer(np.arange(300), (0.06, 0, 0)), {"enemies": 0, "aiming": 0}
    fighter = staged(
        life(position=HERE + east, **calm), life(position=HERE - east, **calm, **remembered), life(position=0)
    )
    for fields, way in ({}, 1), (observed, -1):
        actions_of(fighter, 1, other_seen=0, **fields)
        assert np.mean(np.sign(fighter.orders["goal"][:, 0] - HERE[0]) == way) > 0.9


def test_it_repeats_its_players_error_of_aim():
    aims = actions_of(staged(life(error_deg=(5, 0))), 90)[-1, :, 4:7]
    assert np.degrees(np.arctan2(aims[:, 2], aims[:, 0])) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("reaction_s", [0.25, 0.6])
def test_it_fires_only_after_a_reaction_time_that_varies(reaction_s):
    delays_s = 0.02 * fires(actions_of(staged(life(), reaction_s=reaction_s))).argmax(axis=0)
    assert reaction_s - 0.05 < np.median(delays_s) < reaction_s + 0.35 and delays_s.std() > 0.02


def test_trained_on_matches_it_plays_capture_the_flag_to_a_score_on_either_side(vrena, tmp_path):
    for number, match in enumerate(duellists_matches()):
        save_match(match, tmp_path / "raids" / f"{number}.parquet")
    made = vrena("train", "casebased", tmp_path / "raids", "--out", tmp_path / "bot", "--json").json
    assert (made["kind"], made["arena"], made["learned_from"]) == (KIND, "contrast", ["synthetic"])
    fighters = [load_fighter(each, "contrast") for each in (tmp_path / "bot", "random")]
    for side in range(2):
        results = play_matches(
            fighters[:: 1 - 2 * side], range(3), mode="ctf", score_limit=1, time_limit_s=60
        )
        assert [(each.winner, each.side_scores[side]) for each in results] == [(side, 1)] * 3


def test_the_bare_name_is_a_fighter_in_a_match_and_beats_the_random_one():
    fighters = [load_fighter(name, FOUNDRY) for name in ("casebased@reaction_s=0.3", "random")]
    assert (fighters[0].name, fighters[0].learned_from) == ("casebased@reaction_s=0.3", ("synthetic",))
    results = play_matches(fighters, range(10), mode="deathmatch", time_limit_s=40, score_limit=1)
    assert sum(each.winner == 0 for each in results) >= 9


def test_a_stored_bot_still_fights_and_keeps_its_routes_to_their_arena(stored):
    home, away = (load_fighter(stored / "bot-casebased-fighter-v1", each) for each in ("contrast", FOUNDRY))
    assert len(home.routes) and not len(away.routes) and fires(actions_of(away)).any()


def test_unfit_recordings_are_refused(stored):
    lives = duellists_matches()[0].lives()
    with pytest.raises(InputError, match="Too few fights"):
        train("casebased", [lives[0][:100]])
    with pytest.raises(InputError, match="is not of a match"):
        train("casebased", [*lives, stored / "recording-v1.parquet"], arena="contrast")
    with pytest.raises(InputError, match="no one aims at an enemy and fires"):
        staged(life(trigger=0))
    with pytest.raises(InputError, match="is a fighter"):
        load_policy(KIND)
