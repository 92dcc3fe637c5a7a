"""`planner` on foot: the cheapest route over the walking graph, where being in view costs extra."""

from collections.abc import Iterable

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.locomotion.walking.actions import walk_action
from vrena_env.locomotion.walking.graph import walk_graph
from vrena_env.locomotion.walking.observation import WalkerSenses, to_own_frame
from vrena_env.recording.recording import Recording
from vrena_env.storage.progress import Progress
from vrena_policies.bot import Bot
from vrena_policies.learned import LearnedPolicy
from vrena_policies.navigators.directions import to_angles, wrap
from vrena_policies.navigators.exposure import PlannerSettings, exposure_cost, measure_exposure
from vrena_policies.navigators.route_follower import MEAN_TURN, STEP_TICKS, RouteFollower

_EDGE_COST = 0.5  # For each metre beside a wall or a drop.
_GAZE_LEGS = 2
_GAZE_EASE = 0.25  # The share of the way to its target that the view turns in a step.
_PITCH_SHARE = 0.5


class WalkingPlanner(LearnedPolicy):
    """Walks to whatever goal it observes, and looks a few metres along its route."""

    ticks_per_step = STEP_TICKS
    follows_goals = True
    needs_recordings = False
    Settings = PlannerSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        graph = walk_graph(arena)
        self._cost_per_m = 1 + exposure_cost(bot, graph.nodes) + _EDGE_COST * ~graph.is_open

    def reset(self, worlds: int, rng: np.random.Generator) -> None:
        self._follower = RouteFollower(self.arena, self._cost_per_m, worlds)
        self._playing = np.ones(worlds, bool)

    def retire(self, over: np.ndarray) -> None:
        self._playing[over] = False

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = WalkerSenses.read(observations, self.arena)
        wish = np.zeros_like(senses.position)
        gaze = np.zeros_like(senses.position)
        jump = np.zeros(len(wish), bool)
        if len(worlds := np.flatnonzero(self._playing)):
            wish[worlds], jump[worlds] = self._follower.steer(senses, worlds, rng)
            gaze[worlds] = self._follower.ahead(senses.position, worlds, _GAZE_LEGS) - senses.position[worlds]
        yaw, pitch = to_angles(gaze).T
        turn = _GAZE_EASE * wrap(yaw - senses.yaw)
        pitch = senses.pitch + _GAZE_EASE * (_PITCH_SHARE * pitch - senses.pitch)
        return walk_action(to_own_frame(wish, senses.yaw + turn * MEAN_TURN), jump, turn, pitch)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: PlannerSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        graph = walk_graph(arena)
        ground = graph.nodes[graph.main_area]
        eyes = ground + np.array([0, arena.physics.eye_m, 0])
        return measure_exposure("planner-walker", arena, ground, eyes, settings, seed, progress)
