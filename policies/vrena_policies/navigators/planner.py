"""A route that is short and stays out of sight, smoothed by a composite Bézier curve.

After Makarov et al., "Adapting First-Person Shooter Video Game for Playing with Virtual Reality Headsets".
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.engine.vectors import Vec
from vrena_env.games.flag_run.goals import drawn_goals
from vrena_env.locomotion.hooks.actions import aim_action
from vrena_env.locomotion.hooks.locomotion import Hooks
from vrena_env.locomotion.hooks.navigation import PathField, field_to, free_space, read_field
from vrena_env.locomotion.hooks.observation import OBSERVATION_SLICES, Senses
from vrena_env.locomotion.scales import scales_of
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies.bot import Bot
from vrena_policies.navigators.exposure import PlannerSettings, exposure_cost, measure_exposure
from vrena_policies.navigators.steering import HORIZON_S, SteeredPolicy, evenly_spaced

_UPWARD = np.array([(0, 1, 0), (1, 1, 0), (-1, 1, 0), (0, 1, 1), (0, 1, -1)])
_DOWN = np.array([0, -1, 0])
_CRAMPED_COST = 1.0
_UNSUPPORTED_COST = 20.0
_SAMPLES_PER_CURVE = 4


class Planner(SteeredPolicy):
    """Follows the cheapest route to its goal, where being in view adds to a route's cost."""

    needs_recordings = False
    Settings = PlannerSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._field_to(_first_goal(arena))  # This refuses a damaged bot.

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = Senses.read(observations, self.arena)
        length_m = 1.3 * self.arena.physics.hook_speed_mps * HORIZON_S
        if self.task == "flag":
            return aim_action(*self.steering.follow(senses, self.routes(senses.position, length_m), rng))
        to_goal = observations[:, OBSERVATION_SLICES["goal"]][:, :3] * scales_of(self.arena).diagonal_m
        # Rounding hides the observation's own errors, so that worlds with one goal share a field.
        goals, goal_of = np.unique((senses.position + to_goal).round(1), axis=0, return_inverse=True)
        routes = np.empty((len(observations), int(length_m) + 2, 3))
        for number, goal in enumerate(goals):
            routes[goal_of == number] = self.routes(senses.position[goal_of == number], length_m, goal)
        return aim_action(*self.steering.follow(senses, routes, rng))

    def routes(self, positions: np.ndarray, length_m: float, goal: np.ndarray | None = None) -> np.ndarray:
        """Return the next `length_m` of the route from each position, with about a point for each metre.

        The routes lead to the flag, unless another `goal` is given.
        """
        field = self._field_to(self.arena.goal if goal is None else goal)
        corners = [positions]
        for _ in range(max(2, round(length_m / (4 * field.cell_m)) + 1)):
            corners.append(read_field(field, corners[-1])[1])
        curves = smoothed(self.arena, np.stack(corners, axis=1))
        return evenly_spaced(curves, int(length_m) + 2, length_m)

    def _field_to(self, goal: np.ndarray) -> PathField:
        return _cost_field(self.arena, self.bot, tuple(goal.tolist()))

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: PlannerSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        field = _shortest_ways(arena)
        starts = np.array([arena.standing_at(spawn.position) for spawn in arena.starts])
        if np.isinf(read_field(field, starts)[0]).all():
            raise InputError(
                f"{arena.label}: no route leads from a spawn to the flag. Run `vrena arena check`."
            )
        points = free_space(arena).points[np.isfinite(field.values[..., 0]).ravel()]
        standing_m = arena.physics.height_m + field.cell_m
        ground = points[np.isfinite(cast_rays(arena, points, _DOWN, standing_m)[0])]
        return measure_exposure(
            "planner", arena, points, np.vstack([ground, starts]), settings, seed, progress
        )


def smoothed(arena: Arena, corners: np.ndarray) -> np.ndarray:
    """Round the corners of routes, `(routes, corners, 3)`, with quadratic Bézier curves.

    Each curve joins the middles of two legs, with the corner between them as its control point, so that
    the direction never jumps. One that would cut through a wall is drawn tighter.
    """
    before = corners[:, :-2, None]
    corner = corners[:, 1:-1, None]
    after = corners[:, 2:, None]
    t = np.linspace(0, 1, _SAMPLES_PER_CURVE + 1)[:, None]
    bulge = ((1 - t) ** 2 * (before - corner) + t**2 * (after - corner)) / 2
    for _ in range(3):
        curves = corner + bulge
        clear = can_see(arena, curves[:, :, :-1], curves[:, :, 1:], margin_m=0).all(axis=-1)
        if clear.all():
            break
        bulge[~clear] /= 3
    curve_points = (corner + bulge).reshape(len(corners), -1, 3)
    return np.concatenate([corners[:, :1], curve_points, corners[:, -1:]], axis=1)


def _first_goal(arena: Arena) -> np.ndarray:
    return arena.goal if arena.flags else drawn_goals(arena)[0]


def _shortest_ways(arena: Arena) -> PathField:
    """Return a field that is finite in all the space that a player can reach."""
    return field_to(arena, tuple(_first_goal(arena).tolist()))


@lru_cache(maxsize=2 * Hooks.goal_count)
def _cost_field(arena: Arena, bot: Bot, goal: Vec) -> PathField:
    return free_space(arena).field_to(np.array(goal), _cost_per_m(arena, bot))


@lru_cache(maxsize=2)
def _cost_per_m(arena: Arena, bot: Bot) -> np.ndarray:
    """Return each free point's cost. Exposure, tight spots and air with nothing to hook cost extra."""
    space = free_space(arena)
    reachable = np.isfinite(_shortest_ways(arena).values[..., 0]).ravel()
    points = space.points[reachable]
    body = arena.physics
    cramped = np.clip(2 - 2 * space.clearance_m[reachable] / body.height_m, 0, 2) ** 2
    unsupported = np.isinf(cast_rays(arena, points, _DOWN, 0.8 * body.radius_m + space.cell_m)[0])
    for direction in _UPWARD:
        unsupported[unsupported] = np.isinf(cast_rays(arena, points[unsupported], direction, body.reach_m)[0])
    cost_per_m = np.ones(len(space.points))
    cost_per_m[reachable] += (
        exposure_cost(bot, points) + _CRAMPED_COST * cramped + _UNSUPPORTED_COST * unsupported
    )
    return cost_per_m
