import numpy as np
import pytest

from vrena_env.arena.loading import load_arena
from vrena_env.engine.queries import can_see
from vrena_env.games.match.actions import match_action
from vrena_env.games.match.atlas import run_observations
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.senses import MatchSenses
from vrena_env.locomotion.hooks.actions import aim_action
from vrena_env.locomotion.hooks.observation import Senses
from vrena_env.storage.errors import InputError
from vrena_policies.catalogue import load_fighter
from vrena_policies.fighters.matches import play_matches
from vrena_policies.navigators.steering import Steering
from vrena_policies.policy import Fighter


def face_a_dummy(spec, worlds=100, ticks=100):
    """The aims and triggers of a duellist's right hand, when both stand still and the enemy is 12 m ahead."""
    batch, rng = MatchBatch(worlds, "deathmatch", 2, ticks_per_step=1), np.random.default_rng(0)
    batch.reset(True, range(worlds))
    batch.players["position"] = (-6, 1, 16), (6, 1, 16)
    batch.step(
        np.broadcast_to(match_action(aim_action(np.eye(3)[[0, 0]], False), False, (1, 0, 0)), (worlds, 2, 13))
    )
    fighter = load_fighter(spec, batch.arena)
    fighter.reset(worlds, rng)
    actions = np.array([fighter.act(batch.observations[:, 0], rng) for _ in range(ticks)])
    return actions[..., 4:7], actions[..., 12] > 0


@pytest.mark.parametrize("reaction_s", [0.2, 0.5])
def test_a_duellist_fires_after_its_reaction_time_which_varies(reaction_s):
    delays_s = 0.02 * face_a_dummy(f"duellist@reaction_s={reaction_s}")[1].argmax(axis=0)
    assert reaction_s < np.median(delays_s) < reaction_s + 0.25  # The hand has to turn back, too.
    assert delays_s.min() > 0.4 * reaction_s and delays_s.std() > 0.1 * reaction_s


@pytest.mark.parametrize("error_deg", [1.0, 4.0])
def test_a_duellists_settled_aim_has_its_error(error_deg):
    aims, triggers = face_a_dummy(f"duellist@aim_error_deg={error_deg}")
    errors_deg = np.degrees(aims[60:][triggers[60:]][:, 1:] - (-0.7 / 12, 0))
    assert errors_deg.std(axis=0) == pytest.approx([error_deg] * 2, rel=0.15)
    assert abs(errors_deg.mean(axis=0)).max() < 0.25 * error_deg


def test_a_duellist_shoots_only_at_whom_it_has_just_seen_and_is_recorded_as_synthetic():
    fighters = [load_fighter(name, "foundry") for name in ("duellist", "random")]
    match = play_matches(fighters, [0], mode="deathmatch", time_limit_s=30, recorded=1)[0].recording
    shots = match["shot"][:, 0].nonzero()[0]
    assert len(shots) > 10 and all(match["sees"][max(tick - 14, 0) : tick + 1, 0, 1].any() for tick in shots)
    assert [(seat.player, seat.source) for seat in match.info.seats] == [
        ("duellist", "synthetic"),
        ("random", "policy"),
    ]
    assert (match["pickup"][:, 0] >= 0).any() and match.info.winner == 0


def test_a_match_follows_from_its_seed_whatever_else_is_in_the_batch():
    duellist = load_fighter("duellist", "foundry")
    alone, among = (
        play_matches([duellist] * 3, seeds, mode="deathmatch", time_limit_s=8, recorded=2)[-1].recording
        for seeds in ([7], [3, 7])
    )
    assert (alone["position"] == among["position"]).all() and alone["shot"].any()


def test_toward_the_red_flag_a_fighters_run_is_flag_runs_own():
    batch = MatchBatch(8, "ctf", 2)
    batch.reset(True, range(8))
    observations = batch.observations[:, 0]
    runs = run_observations(observations, batch.arena, batch.arena.goal)
    assert runs == pytest.approx(observations[:, :45], abs=1e-3)
    assert Senses.read(runs, batch.arena).distance_m.min() > 125


class Courier(Fighter):
    """Follows the way of its run's observation to a goal of its own."""

    goal = np.array([18, 7, 18])

    def reset(self, worlds, rng):
        self.steering, self.nearest_m = Steering(self.arena, worlds), np.full(worlds, np.inf)

    def act(self, observations, rng):
        senses = Senses.read(run_observations(observations, self.arena, self.goal), self.arena)
        assert (senses.position == MatchSenses.read(observations, self.arena).run.position).all()
        in_sight = can_see(self.arena, senses.position, self.goal)
        self.nearest_m = np.minimum(self.nearest_m, np.where(in_sight, senses.distance_m, np.inf))
        ahead = senses.position + senses.way * np.minimum(senses.distance_m, 8)[:, None]
        return match_action(
            aim_action(*self.steering.follow(senses, np.stack([senses.position, ahead], axis=1), rng))
        )


def test_a_users_fighter_can_navigate_to_any_goal():
    courier = Courier(load_arena("foundry"))
    play_matches([courier] * 2, range(3), mode="deathmatch", time_limit_s=15)
    assert np.median(courier.nearest_m) < 2


def test_fighters_of_two_arenas_cannot_meet():
    with pytest.raises(InputError, match="contrast and foundry"):
        play_matches(
            [load_fighter("random", each) for each in ("foundry", "contrast")], [0], mode="deathmatch"
        )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pilot", "cannot fight"),
        ("lookup@difficulty=1..5", "cannot fight"),
        ("vrena_policies.navigators.random_policy:RandomPolicy", "cannot fight"),
        ("duelist", "random, duellist"),
        ("duellist@skill=god", "novice"),
    ],
)
def test_what_is_no_fighter_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load_fighter(spec, "foundry")
