"""A route that is short and stays out of sight, smoothed by a composite Bézier curve.

After Makarov et al., "Adapting First-Person Shooter Video Game for Playing with Virtual Reality Headsets".
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pydantic
from scipy.spatial import KDTree

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see, cast_rays
from vrena_env.games.flag_run.observation import Senses
from vrena_env.locomotion.hooks.actions import aim_action
from vrena_env.locomotion.hooks.navigation import PathField, free_space, goal_field, read_field
from vrena_env.recording.recording import Recording
from vrena_env.storage.documents import Schema
from vrena_env.storage.errors import InputError
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot
from vrena_policies.navigators.steering import HORIZON_S, SteeredPolicy, evenly_spaced

_UPWARD = np.array([(0, 1, 0), (1, 1, 0), (-1, 1, 0), (0, 1, 1), (0, 1, -1)])
_DOWN = np.array([0, -1, 0])
_CRAMPED_COST = 1.0
_UNSUPPORTED_COST = 20.0
_SAMPLES_PER_CURVE = 4


class PlannerSettings(Schema):
    stealth: float = pydantic.Field(
        default=1.0, ge=0, le=1000, description="What a metre in full view costs, in metres of detour."
    )
    watchers: int = pydantic.Field(
        default=64, ge=1, le=1024, description="Places on the ground that look out."
    )
    samples: int = pydantic.Field(
        default=4000, ge=1, le=250_000, description="Places where exposure is measured."
    )


class Planner(SteeredPolicy):
    """Follows the cheapest route to the flag, where being in view adds to a route's cost."""

    needs_recordings = False
    Settings = PlannerSettings

    def __init__(self, arena: Arena, bot: Bot) -> None:
        super().__init__(arena, bot)
        self._cost_field = _cost_field(arena, bot)

    def act(self, observations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        senses = Senses.read(observations, self.arena)
        routes = self.routes(senses.position, 1.3 * self.arena.physics.hook_speed_mps * HORIZON_S)
        return aim_action(*self.steering.follow(senses, routes, rng))

    def routes(self, positions: np.ndarray, length_m: float) -> np.ndarray:
        """Return the next `length_m` of the route from each position, with about a point for each metre."""
        corners = [positions]
        for _ in range(max(2, round(length_m / (4 * self._cost_field.cell_m)) + 1)):
            corners.append(read_field(self._cost_field, corners[-1])[1])
        curves = smoothed(self.arena, np.stack(corners, axis=1))
        return evenly_spaced(curves, int(length_m) + 2, length_m)

    @classmethod
    def train(
        cls,
        arena: Arena,
        recordings: Iterable[Recording],
        settings: PlannerSettings,
        seed: int,
        progress: Progress,
    ) -> Bot:
        """Measure how exposed each part of the arena is: the share of the watchers that see it."""
        rng = np.random.default_rng(seed)
        field = goal_field(arena)
        starts = np.array([arena.standing_at(spawn.position) for spawn in arena.starts])
        if np.isinf(read_field(field, starts)[0]).all():
            raise InputError(
                f"{arena.label}: no route leads from a spawn to the flag. Run `vrena arena check`."
            )
        points = free_space(arena).points[np.isfinite(field.values[..., 0]).ravel()]
        standing_m = arena.physics.height_m + field.cell_m
        ground = points[np.isfinite(cast_rays(arena, points, _DOWN, standing_m)[0])]
        watchers = rng.choice(np.vstack([ground, starts]), settings.watchers)
        samples = rng.choice(points, min(settings.samples, len(points)), replace=False)
        exposure = np.zeros(len(samples))
        for done, watcher in enumerate(watchers, 1):
            exposure += can_see(arena, watcher, samples) / len(watchers)
            progress(done, len(watchers))
        arrays = {"samples": samples.astype(np.float32), "exposure": exposure.astype(np.float32)}
        summary = {"mean_exposure": round(float(exposure.mean()), 3)}
        return new_bot("planner", arena, arrays, settings, summary)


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


@lru_cache(maxsize=2)
def _cost_field(arena: Arena, bot: Bot) -> PathField:
    """Find the cheapest ways to the flag. Exposure, tight spots and air with nothing to hook cost extra."""
    stealth = stored.settings(bot, PlannerSettings).stealth
    samples = stored.numbers(bot, "samples", None, 3)
    exposures = stored.numbers(bot, "exposure", len(samples), within=(0, 1))
    space = free_space(arena)
    reachable = np.isfinite(goal_field(arena).values[..., 0]).ravel()
    points = space.points[reachable]
    body = arena.physics
    exposure = exposures[KDTree(samples).query(points)[1]]
    cramped = np.clip(2 - 2 * space.clearance_m[reachable] / body.height_m, 0, 2) ** 2
    unsupported = np.isinf(cast_rays(arena, points, _DOWN, 0.8 * body.radius_m + space.cell_m)[0])
    for direction in _UPWARD:
        unsupported[unsupported] = np.isinf(cast_rays(arena, points[unsupported], direction, body.reach_m)[0])
    cost_per_m = np.ones(len(space.points))
    cost_per_m[reachable] += stealth * exposure + _CRAMPED_COST * cramped + _UNSUPPORTED_COST * unsupported
    return space.field_to(arena.goal, cost_per_m)
