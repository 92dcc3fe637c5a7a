"""`casebased` on foot: it strings together short cases of people's play, each chosen to fit where it is.

This is motion matching (Clavet, "Motion Matching and The Road to Next-Gen Animation") with the physics in
the loop. `cases.py` has what it remembers, and `case_decision.py` what it does in a tick.
"""

from collections.abc import Iterable
from contextlib import closing

import numpy as np
from pydantic import Field
from scipy.ndimage import gaussian_filter, uniform_filter1d
from sklearn.cluster import KMeans

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.native import NumbaEngine
from vrena_env.games.flag_run.batch import RunBatch
from vrena_env.games.flag_run.goals import RouteTable
from vrena_env.locomotion.choice import locomotion_of
from vrena_env.locomotion.rules import COURSE
from vrena_env.locomotion.scales import scales_of
from vrena_env.locomotion.walking.graph import WalkGraph, walk_graph
from vrena_env.locomotion.walking.observation import WalkerSenses
from vrena_env.locomotion.walking.walker import COMMAND_SIZE, WALKER
from vrena_env.recording.recording import Recording
from vrena_env.recording.walks import walk_of
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, damaged, new_bot
from vrena_policies.learned import LearnedPolicy, check_within
from vrena_policies.navigators.walking import case_choice
from vrena_policies.navigators.walking.case_decision import decide
from vrena_policies.navigators.walking.case_playback import PLAYBACK, Knowledge, Tuning
from vrena_policies.navigators.walking.cases import (
    CUES,
    ROW,
    SHORTEST_TICKS,
    calm_stretches,
    cases_of,
    cue_scales,
)

KIND = "casebased-walker"
_HAUNTS = 48
_MANNERS = 32
_MANNER_TICKS = 25
_PLACE_BLUR_M = 1.0
_RAREST = 0.05  # Of the usual density. Any place that is rarer than this costs the same.
_GOAL_CHECK_TICKS = 25
_PRACTICE_WORLDS = 20
_PRACTICE_TICKS = 100
_PRACTICE_RATES = 2.0, 4.0  # How far a round moves the cost of a manner, and of a gait.
_MOST_STEPS = 10  # A cost stays within this many such moves, since some manners are out of reach.
_RARE_SHARE = 0.003
_LONG_CALM_TICKS = 250


class CaseBasedWalkerSettings(Schema):
    rounds: int = Field(
        default=40, ge=0, le=1000, description="Rounds of practice, which balance its manners."
    )


class CaseBasedWalker(LearnedPolicy):
    """Repeats short cases of recorded play, wherever they fit. Roaming, it heads where people used to be."""

    ticks_per_step = 1
    follows_goals = True
    Settings = CaseBasedWalkerSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._rows = stored.ticks(bot, ROW, {})
        if self._rows["rows_left"].max() < SHORTEST_TICKS:
            raise damaged(bot, "it remembers no case")
        self._cases = cases_of(self._rows, arena.physics)
        manners = stored.indices(bot, "manners", len(self._rows), below=_MANNERS)
        self._manners = np.tile(manners, 2)
        self._gait_costs = np.zeros(case_choice.GAITS)
        self._set_costs(
            handicaps=stored.numbers(bot, "handicaps", _MANNERS),
            gait_costs=stored.numbers(bot, "gait_costs", case_choice.GAITS, within=(0, 1e6)),
        )
        self._graph = walk_graph(arena)
        self._place_costs = _place_costs(self._graph, self._rows["position"])
        self._haunts = _haunts(self._graph, self._rows["position"])
        self._locomotion = locomotion_of(arena)
        self._engine = NumbaEngine(arena)
        self._route_table = RouteTable(self._locomotion)
        self._haunt_routes = self._locomotion.routes(
            np.stack([*map(self._locomotion.route_to, self._haunts)])
        )

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: CaseBasedWalkerSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        stretches: list[np.ndarray] = []
        for run in recordings:
            check_within(arena, run)
            stretches += calm_stretches(walk_of(run, arena))
        if not stretches:
            raise InputError(
                f"casebased has nothing to learn: no recording has {SHORTEST_TICKS * TICK_S:g} s of walking "
                f"that the physics of {arena.name} can explain. See `vrena replay` and `vrena calibrate`."
            )
        rows = np.concatenate(stretches)
        rng = np.random.default_rng(seed)
        arrays = {name: rows[name] for name in ROW.names or ()}
        arrays["manners"] = _manners_of(rows, arena, rng)
        arrays |= _named(np.zeros(_MANNERS + case_choice.GAITS))
        summary = {"calm_s": round(len(rows) * TICK_S, 1)}
        bot = cls(arena, new_bot(KIND, arena, arrays, settings, summary))
        arrays |= bot._practise(settings.rounds, rng, progress)
        return new_bot(KIND, arena, arrays, settings, summary)

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._minds = np.zeros(worlds, case_choice.MIND)
        self._minds["generator"] = rng.integers(1, 2**30, size=(worlds, 2))
        self._minds["best_m"] = self._minds["steers_until_m"] = np.inf
        self._scratch = case_choice.Scratch(
            walkers=np.zeros((worlds, 2), WALKER),
            playbacks=np.zeros((worlds, 2), PLAYBACK),
            cues=np.empty((worlds, CUES)),
            costs=np.empty((worlds, len(self._cases.starts)), np.float32),
            counts=np.empty((worlds, case_choice.BINS), np.int64),
        )
        self._courses = np.zeros(worlds, COURSE)
        self._ticks = 0
        self._constants = self._locomotion.constants(), scales_of(self.arena)
        self._known = Knowledge(
            cases=self._cases,
            cue_scales=cue_scales(self.arena.physics),
            routes=self._haunt_routes,
            place_costs=self._place_costs,
            gait_costs=self._gait_costs,
            tuning=Tuning(),
            roams=self.task == "roam",
        )
        self._minds["route"] = rng.integers(len(self._haunts), size=worlds)

    def retire(self, over: np.ndarray) -> None:
        self._minds["is_over"] = over

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self._known.roams and self._ticks % _GOAL_CHECK_TICKS == 0:
            self._take_goals(WalkerSenses.read(observations, self.arena).goal)
        self._ticks += 1
        actions = np.zeros((len(self._minds), COMMAND_SIZE), np.float32)
        seen = np.array(observations, np.float32, order="C").reshape(len(actions), -1)
        arguments = *self._constants, self._known, self._minds, self._scratch, seen, actions
        self._engine.run(decide, len(actions), *arguments, same_types=True)
        return actions

    def _take_goals(self, observed: np.ndarray) -> None:
        goals = self._graph.nodes[self._graph.nearest(observed)]
        is_new = np.linalg.norm(goals - self._courses["goal"], axis=1) > 2 * self._graph.grid.cell_m
        worlds = np.flatnonzero(is_new | (self._ticks == 0))
        self._route_table.assign(self._courses, worlds, goals[worlds])
        self._known = self._known._replace(routes=self._route_table.routes)
        self._minds["route"] = self._courses["route"]
        self._minds["best_m"][worlds] = self._minds["steers_until_m"][worlds] = np.inf

    def _practise(self, rounds: int, rng: np.random.Generator, progress: Progress) -> dict[str, np.ndarray]:
        """Roam, and adjust the cost of each manner and gait until the bot shows it as often as people did.

        Left alone, it favours the cases that fit anywhere, which are the slow ones.
        """
        # Long stretches of calm count most, since short ones are the gaps in a fight.
        lengths = np.diff(np.flatnonzero(self._rows["rows_left"] == 0), prepend=-1)
        weights = np.minimum(lengths / _LONG_CALM_TICKS, 1).repeat(lengths) ** 2
        wanted = self._shares(np.arange(len(self._rows)), self._rows, weights)
        rates = np.repeat(_PRACTICE_RATES, [_MANNERS, case_choice.GAITS])
        history = [np.zeros(len(wanted))]
        self.task = "roam"
        batch = RunBatch(_PRACTICE_WORLDS, self.arena, ticks_per_step=1, time_limit_s=np.inf, task="roam")
        with closing(batch.engine):
            batch.reset(np.ones(len(batch), bool), rng.integers(2**62, size=len(batch)).tolist())
            self.reset(len(batch), rng)
            for done in range(rounds):
                progress(done, rounds)
                excess = (self._shares(*self._roam(batch, rng)) + _RARE_SHARE) / (wanted + _RARE_SHARE) - 1
                costs = history[-1] + rates * excess.clip(-1, 1.5) / (1 + done / 15)
                history.append(costs.clip(-_MOST_STEPS * rates, _MOST_STEPS * rates))
                self._set_costs(**_named(history[-1]))
        return _named(np.mean(history[-(rounds // 4 + 1) :], axis=0))

    def _roam(self, batch: RunBatch, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Play a round of practice, and give the move and the state of each world at each tick."""
        moves = []
        states = []
        for _ in range(_PRACTICE_TICKS):
            batch.step(self.act(batch.observations, rng))
            moves.append(self._scratch.playbacks["move"][:, 0].copy())
            states.append(batch.player_states())
        batch.reset(batch.is_over())
        return np.concatenate(moves), np.concatenate(states)

    def _shares(self, moves: np.ndarray, states: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The share of some ticks in each manner, and then in each gait."""
        gaits = case_choice.gait_of(self._locomotion.constants(), states["velocity"].T, states["grounded"])
        by_manner = np.bincount(self._manners[moves], weights, _MANNERS)
        return np.concatenate([by_manner, np.bincount(gaits, weights, case_choice.GAITS)]) / by_manner.sum()

    def _set_costs(self, handicaps: np.ndarray, gait_costs: np.ndarray) -> None:
        self._cases.handicaps[:] = handicaps[self._manners[self._cases.starts]]
        self._gait_costs[:] = gait_costs


def _named(costs: np.ndarray) -> dict[str, np.ndarray]:
    """A bot's two arrays of costs, from those of the manners followed by those of the gaits."""
    return {"handicaps": costs[:_MANNERS], "gait_costs": costs[_MANNERS:] - costs[_MANNERS:].min()}


def _manners_of(rows: np.ndarray, arena: Arena, rng: np.random.Generator) -> np.ndarray:
    """Sort the rows into manners, such as hopping or backing away, by the half second that follows each."""
    moves = cases_of(rows, arena.physics).moves[: len(rows)]
    turn = uniform_filter1d(moves["turn"][:, 1], _MANNER_TICKS // 5)
    nod = uniform_filter1d(moves["nod"], _MANNER_TICKS // 5)
    weighted_traits = [
        (1.5, np.linalg.norm(moves["velocity"], axis=1)),
        (1.0, moves["velocity"][:, 1]),
        (1.0, moves["grounded"]),
        (1.0, np.linalg.norm(moves["wanted"] - moves["velocity"], axis=1)),
        (1.0, np.sqrt(np.abs(turn))),
        (0.7, np.sqrt(np.abs(nod))),
        (1.0, np.sqrt(np.abs(np.gradient(turn)) + np.abs(np.gradient(nod)))),
        (0.7, moves["pitch"]),
    ]
    weights, traits = zip(*weighted_traits, strict=True)
    ahead = uniform_filter1d(np.column_stack(traits), _MANNER_TICKS, axis=0, origin=-(_MANNER_TICKS // 2))
    scaled = ahead / (ahead.std(axis=0) + 1e-9) * weights
    clusters = KMeans(min(_MANNERS, len(rows)), n_init=1, random_state=int(rng.integers(2**31)))
    return clusters.fit_predict(scaled)


def _place_costs(graph: WalkGraph, positions: np.ndarray) -> np.ndarray:
    """For each node, the logarithm of how much rarer people were there than where they usually were."""
    visits = np.bincount(graph.nearest(positions), minlength=len(graph.nodes))
    cells = tuple(np.rint((graph.nodes - graph.grid.origin) / graph.grid.cell_m).astype(int).T)
    density = np.zeros(graph.grid.nodes.shape, np.float32)
    np.add.at(density, cells, visits)
    density = gaussian_filter(density, _PLACE_BLUR_M / graph.grid.cell_m)[cells]
    usual = np.quantile(density[graph.nearest(positions)], 0.25)
    costs = -np.log((density / usual).clip(_RAREST, 1))
    has_way_out = np.isfinite(graph.paths_to(graph.nodes[graph.main_area.argmax()])[0])
    return np.where(has_way_out, costs, case_choice.TRAP_COST)


def _haunts(graph: WalkGraph, positions: np.ndarray) -> np.ndarray:
    """Places to roam to, spread as the people's time was."""
    visited = graph.nearest(positions)
    visited = visited[graph.main_area[visited]]
    nodes = visited if len(visited) else np.flatnonzero(graph.main_area)
    return graph.nodes[np.sort(nodes)[np.linspace(0, len(nodes) - 1, 2 * _HAUNTS + 1).astype(int)[1::2]]]
