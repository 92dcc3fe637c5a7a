"""Choosing a case: retrieve some, adapt their aim, rehearse each, and take the one that fits best."""

from dataclasses import dataclass, fields

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.native import NumbaEngine
from vrena_env.locomotion.hooks.navigation import goal_field
from vrena_env.locomotion.player import HEAD
from vrena_policies.navigators.casebased.cases import Cases, situation
from vrena_policies.navigators.casebased.rehearsal import TRIAL, Stage, rehearse
from vrena_policies.navigators.directions import from_angles, to_angles, wrap

NUDGES = 8
_RETRIEVED, _REHEARSED = 64, 8
_BORROWED, _IMPROVISED, _IMPROVISED_AIMS = 96, 16, 4
_REWIND_TICKS = 100
# On the scale of a rehearsal's misfit.
_SWITCH_COST, _POSE_COST, _TAKEN_COST, _OFF_DIFFICULTY_COST, _WHIM = 0.8, 2.5, 0.7, 1.2, 0.3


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
    row: np.ndarray
    shift: np.ndarray

    def __getitem__(self, worlds: np.ndarray) -> "Moment":
        return Moment(*(getattr(self, field.name)[worlds] for field in fields(self)))


class Chooser:
    """Each way of choosing gives a record of `TRIAL` for each world."""

    def __init__(self, arena: Arena, rows: np.ndarray, cases: Cases, difficulty: tuple[float, float]) -> None:
        self._arena, self._rows, self._cases = arena, rows, cases
        self.off_difficulty = _OFF_DIFFICULTY_COST * np.abs(cases.rank - cases.rank.clip(*difficulty))
        self.forget_claims()

    def forget_claims(self) -> None:
        self._claims = np.zeros(len(self._rows), np.int32)

    def claim(self, rows: np.ndarray, change: int) -> None:
        """Note that a run will play on from each row, or no longer will. The others avoid those rows."""
        for row in rows:
            self._claims[row : row + self._rows["rows_left"][row] + 1] += change

    def carry_on(self, moment: Moment, nudges: np.ndarray) -> np.ndarray:
        """How the present case would go on."""
        return self._rehearse(moment, moment.row[:, None], moment.shift[:, None], nudges[:, None])[:, 0]

    def search(self, moment: Moment, present: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The best of the nearest cases, if it is clearly better than the `present` trial."""
        player = moment.player
        state = player["position"], player["velocity"], moment.distance_m, player["hooked"], player["anchor"]
        found = self._cases.nearest(situation(*state, moment.idle_ticks), _RETRIEVED)
        dislike = self._dislike(moment, found) + _WHIM * rng.gumbel(size=found.shape)
        rows, dislike = _first(_REHEARSED, dislike + np.linspace(0, 2, _RETRIEVED), found, dislike)

        # Each is tried twice: at its own anchor, and along its own line from where the bot will be.
        wait_s = np.minimum(self._cases.ticks_to_press[rows] * TICK_S, 1.0)[..., None]
        drift = (player["velocity"][:, None] - self._rows["velocity"][rows]) * wait_s
        apart = player["position"][:, None] - self._rows["position"][rows] + drift
        trials = self._rehearse(
            moment, np.tile(rows, 2), np.hstack([0 * apart, apart]) + moment.shift[:, None].clip(-0.5, 0.5)
        )
        best, dislike = _first(1, trials["misfit"] + np.tile(dislike, 2), trials, np.tile(dislike, 2))
        best = self._rehearse(moment, best["row"], best["shift"], NUDGES)[:, 0]
        staying = present["misfit"] + self.off_difficulty[moment.row]
        return np.where(best["misfit"] + dislike[:, 0] < staying, best, present)

    def improvise(self, moment: Moment, rng: np.random.Generator) -> np.ndarray:
        """Where no case fits: the timing and gestures of cases from elsewhere, aimed toward the goal."""
        player = moment.player
        found = self._cases.ready_to_fire(player["velocity"], player["grounded"], _BORROWED)
        dislike = 0.6 * self._dislike(moment, found) + _WHIM * rng.gumbel(size=found.shape)
        rows, dislike = (
            np.tile(each, _IMPROVISED_AIMS) for each in _first(_IMPROVISED, dislike, found, dislike)
        )
        wait = self._cases.ticks_to_press[rows]
        button, targets = self._rows["button"][rows + wait], self._rows["target"][rows + wait]
        target = np.where(button[..., :1], targets[..., 0, :], targets[..., 1, :])
        spread = rng.choice([0.25, 0.6, 1.5], (*rows.shape, 1)) * (1, 0.6)
        aims = from_angles(to_angles(moment.way)[:, None] + rng.normal((0, 0.25), spread))
        then = player["position"][:, None] + player["velocity"][:, None] * (0.5 * wait * TICK_S)[..., None]
        trials = self._rehearse(
            moment, rows, then + aims * 0.8 * self._arena.physics.reach_m - target, improvised=True
        )
        return _first(1, trials["misfit"] + dislike, trials)[0][:, 0]

    def _rehearse(
        self,
        moment: Moment,
        rows: np.ndarray,
        shifts: np.ndarray,
        nudges: np.ndarray | int = 0,
        *,
        improvised: bool = False,
    ) -> np.ndarray:
        arena, posed = self._arena, moment.posed[:, None, None]
        trials = np.zeros(rows.shape, TRIAL)
        trials["row"], trials["shift"] = rows, shifts
        trials["nudges"], trials["improvised"] = nudges, improvised
        trials["sway"] = (moment.pose[:, None, HEAD, :3] - self._rows["offset"][rows, HEAD]) * posed
        trials["lead"] = self._angle_gaps(moment, rows)[..., :HEAD, :] * posed[..., None]
        players = np.repeat(moment.player, 2 * rows.shape[1]).reshape(-1, 2)
        stage = Stage(arena.physics.constants(), goal_field(arena), tuple(arena.goal.tolist()), self._rows)
        NumbaEngine(arena).run(rehearse, trials.size, stage, trials.reshape(-1), players, same_types=True)
        return trials

    def _angle_gaps(self, moment: Moment, rows: np.ndarray) -> np.ndarray:
        """How far each part's yaw and pitch are off those with which each case came to its row."""
        before = rows - (self._rows["rows_left"][rows - 1] > 0)
        return wrap(moment.pose[:, None, :, 3:5] - self._rows["angles"][before, :, :2])

    def _dislike(self, moment: Moment, rows: np.ndarray) -> np.ndarray:
        """What it costs to take up each case, however well it would go."""
        unlike = np.linalg.norm(self._angle_gaps(moment, rows), axis=-1).sum(axis=-1)
        unlike += 2 * np.linalg.norm(
            moment.pose[:, None, HEAD, :3] - self._rows["offset"][rows, HEAD], axis=-1
        )
        # Stepping back, or from one wait to another, would let the bot put off a hard shot for ever.
        rewinds = (rows <= moment.row[:, None]) & (rows > moment.row[:, None] - _REWIND_TICKS)
        dawdles = (
            moment.idle_ticks.clip(max=100)[:, None] * self._cases.ticks_to_press[rows].clip(max=100) / 2000
        )
        taken = _TAKEN_COST * (self._claims[rows] - self._claims[rows].min(axis=1, keepdims=True))
        changing = _SWITCH_COST + _POSE_COST * unlike + 100 * rewinds + dawdles + taken
        starting = 3 * ((self._rows["rows_left"][rows - 1] > 0) + taken)  # Best from a recording's own start.
        return np.where(moment.posed[:, None], changing, starting) + self.off_difficulty[rows]


def _first(count: int, cost: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
    """Each world's cheapest few of each array."""
    cheapest = np.arange(len(cost))[:, None], np.argsort(cost, axis=1)[:, :count]
    return [column[cheapest] for column in columns]
