"""Choosing a case: retrieve some, adapt their aim, rehearse each, and take the one that fits best."""

from dataclasses import dataclass, fields

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.native import NumbaEngine
from vrena_env.navigation import goal_field
from vrena_env.sim.player import HEAD
from vrena_policies.casebased.cases import Cases, situation
from vrena_policies.casebased.limbs import difference, pose_of
from vrena_policies.casebased.rehearsal import TRIAL, rehearse
from vrena_policies.directions import from_angles, to_angles, wrap

_RETRIEVED, _REHEARSED, _IMPROVISED = 48, 10, 64
_OWN_AIMS = 4
_SWITCH_COST = 0.5
_REWIND_TICKS = 100
_WHIM = 0.3
_OFF_DIFFICULTY_COST = 1.2


@dataclass(frozen=True)
class Moment:
    """The worlds that have to decide, a row for each."""

    player: np.ndarray
    """Records of `PLAYER`."""
    distance_m: np.ndarray
    way: np.ndarray
    idle_ticks: np.ndarray
    pose: np.ndarray
    posed: np.ndarray
    """False at the start of a run, when any pose will do."""
    sway: np.ndarray
    row: np.ndarray
    shift: np.ndarray

    def __getitem__(self, worlds: np.ndarray) -> "Moment":
        return Moment(*(getattr(self, field.name)[worlds] for field in fields(self)))


Choice = tuple[np.ndarray, np.ndarray]
"""A trial for each world, and its misfit, which is in about metres."""


class Chooser:
    def __init__(self, arena: Arena, rows: np.ndarray, cases: Cases, difficulty: tuple[float, float]) -> None:
        self._arena, self._rows, self._cases, self._difficulty = arena, rows, cases, difficulty

    def carry_on(self, moment: Moment) -> Choice:
        """How the present case would go on."""
        trials, ends = self._rehearse(moment, moment.row[:, None], moment.shift[:, None])
        return trials[:, 0], self._misfit(moment, trials, ends)[:, 0]

    def search(self, moment: Moment, rng: np.random.Generator) -> Choice:
        """The best of the nearest cases and the present one, each aimed at its anchor and along its own line."""
        player, worlds = moment.player, np.arange(len(moment.row))[:, None]
        state = player["position"], player["velocity"], moment.distance_m, player["button"], player["anchor"]
        found = self._cases.nearest(situation(*state, moment.idle_ticks), _RETRIEVED)
        dislike = self._dislike(moment, found) + _WHIM * rng.gumbel(size=found.shape)
        best = np.argsort(dislike + np.linspace(0, 2, _RETRIEVED), axis=1)[:, :_REHEARSED]
        own = np.repeat(moment.row[:, None], _OWN_AIMS, axis=1)
        rows = np.hstack([found[worlds, best], found[worlds, best], own])
        own_dislike = np.where(moment.posed[:, None], self._off_difficulty(own), np.inf)
        dislike = np.hstack([dislike[worlds, best], dislike[worlds, best], own_dislike])

        wait_s = np.minimum(self._cases.ticks_to_press[rows] * TICK_S, 1.0)[..., None]
        case = self._rows[rows]
        shifts = (
            player["position"][:, None]
            - case["position"]
            + (player["velocity"][:, None] - case["velocity"]) * wait_s
        )
        shifts[:, :_REHEARSED], shifts[:, -1] = 0, moment.shift
        shifts[:, -_OWN_AIMS:-2] = rng.normal(0, 1.0, (len(rows), _OWN_AIMS - 2, 3))
        trials, ends = self._rehearse(moment, rows, shifts)
        return _best(trials, self._misfit(moment, trials, ends), dislike)

    def improvise(self, moment: Moment, rng: np.random.Generator) -> Choice:
        """Where no case fits: the timing and gestures of cases from elsewhere, aimed afresh toward the goal."""
        player, reach_m = moment.player, self._arena.physics.reach_m
        rows = self._cases.ready_to_fire(player["velocity"], player["grounded"], _IMPROVISED)
        wait = self._cases.ticks_to_press[rows]
        firing = self._rows[rows + wait]
        target = np.where(firing["button"][..., :1], firing["target"][..., 0, :], firing["target"][..., 1, :])
        spread = rng.choice([0.25, 0.6, 1.5], (*rows.shape, 1))
        aims = from_angles(
            to_angles(moment.way)[:, None] + (0, 0.25) + rng.normal(size=(*rows.shape, 2)) * spread * (1, 0.6)
        )
        then = player["position"][:, None] + player["velocity"][:, None] * (0.5 * wait * TICK_S)[..., None]
        trials, _ = self._rehearse(moment, rows, then + aims * 0.8 * reach_m - target)
        lost_m = np.where(trials["reached_flag"], -10, trials["distance_m"]) - moment.distance_m[:, None]
        misfit = (
            0.4 * lost_m
            + 0.04 * trials["ticks"]
            + 0.1 * trials["jolt_mps"].clip(0)
            + self._faults(moment, trials)
        )
        return _best(trials, misfit, 0.3 * self._dislike(moment, rows))

    def _rehearse(
        self, moment: Moment, rows: np.ndarray, shifts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        trials, ends = np.zeros(rows.shape, TRIAL), np.repeat(moment.player[:, None], rows.shape[1], axis=1)
        sway = moment.pose[:, None, HEAD, :3] - self._rows["offset"][rows, HEAD]
        trials["row"], trials["shift"], trials["sway"] = rows, shifts, sway * moment.posed[:, None, None]
        arena = self._arena
        setting = arena.physics.constants(), goal_field(arena), tuple(arena.goal.tolist()), self._rows
        NumbaEngine(arena).run(rehearse, trials.size, *setting, trials.reshape(-1), ends.reshape(-1))
        return trials, ends

    def _misfit(self, moment: Moment, trials: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How differently from its case each trial went."""
        start = self._rows[trials["row"]]
        end = self._rows[trials["row"] + np.minimum(trials["ticks"], start["rows_left"])]
        astray = 0.25 * np.linalg.norm(ends["position"] - end["position"], axis=-1)
        astray += 0.15 * np.linalg.norm(ends["velocity"] - end["velocity"], axis=-1)
        astray += 0.3 * (
            trials["distance_m"] - np.minimum(end["distance_m"], moment.distance_m[:, None])
        ).clip(0)
        astray += 8 * (end["rows_left"] == 0) * np.where(end["to_flag"], 1, 0.3)
        feel = 0.15 * np.abs(trials["jolt_mps"]) + 0.03 * trials["footing_ticks"] + 0.03 * trials["stray_m"]
        return astray * ~trials["reached_flag"] + feel + self._faults(moment, trials)

    def _faults(self, moment: Moment, trials: np.ndarray) -> np.ndarray:
        """What would give the bot away: blind shots, limbs in walls, and aim that must hurry."""
        fires = trials["press_tick"] >= 0
        firing = np.minimum(trials["row"][..., None] + trials["press_tick"], len(self._rows) - 1)
        now, then = (
            self._rows["angles"][rows, :HEAD, :2]
            for rows in (trials["row"], trials["row"] + 1 - (self._rows["rows_left"][trials["row"]] == 0))
        )
        lead = (moment.pose[:, None, :HEAD, 3:5] - (2 * now - then)) * moment.posed[:, None, None, None]
        needed = to_angles(trials["aim"]) - self._rows["angles"][firing, (0, 1), :2]
        extra_turn = np.linalg.norm(wrap(needed - lead), axis=-1) * fires
        hurry = (extra_turn * (1 + 600 / (trials["press_tick"].clip(0) + 4.0) ** 2)).sum(axis=-1)
        return 5 * trials["upsets"] + 10 * trials["blind_shots"] + 0.03 * trials["ticks_in_walls"] + 2 * hurry

    def _dislike(self, moment: Moment, rows: np.ndarray) -> np.ndarray:
        """What it costs to change to a case: the pose to make up, and a rank outside the difficulty range."""
        gap = difference(moment.pose[:, None], pose_of(self._rows[rows]))
        unlike = np.linalg.norm(gap[..., 3:5], axis=-1).sum(axis=-1) + 2 * np.linalg.norm(
            gap[..., HEAD, :3], axis=-1
        )
        # Stepping back within the present sequence would let the bot put off a hard shot for ever.
        rewinds = (rows <= moment.row[:, None]) & (rows > moment.row[:, None] - _REWIND_TICKS)
        dawdles = np.minimum(moment.idle_ticks, 100)[:, None] * np.minimum(
            self._cases.ticks_to_press[rows], 100
        )
        change = _SWITCH_COST + unlike + 100 * rewinds + dawdles / 2000
        return change * moment.posed[:, None] + self._off_difficulty(rows)

    def _off_difficulty(self, rows: np.ndarray) -> np.ndarray:
        rank = self._cases.rank[rows]
        return _OFF_DIFFICULTY_COST * np.abs(rank - rank.clip(*self._difficulty))


def _best(trials: np.ndarray, misfit: np.ndarray, dislike: np.ndarray) -> Choice:
    best = np.arange(len(trials)), (misfit + dislike).argmin(axis=1)
    return trials[best], misfit[best]
