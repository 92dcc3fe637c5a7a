"""How exposed each part of an arena is to view, which both forms of `planner` weigh their routes by."""

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from vrena_env.arena.arena import Arena
from vrena_env.engine.queries import can_see
from vrena_env.storage.documents import Schema
from vrena_env.storage.progress import Progress
from vrena_policies import stored
from vrena_policies.bot import Bot, new_bot


class PlannerSettings(Schema):
    stealth: float = Field(
        default=1.0, ge=0, le=1000, description="What a metre in full view costs, in metres of detour."
    )
    watchers: int = Field(default=64, ge=1, le=1024, description="Places on the ground that look out.")
    samples: int = Field(default=4000, ge=1, le=250_000, description="Places where exposure is measured.")


def measure_exposure(
    kind: str,
    arena: Arena,
    places: np.ndarray,
    lookouts: np.ndarray,
    settings: PlannerSettings,
    seed: int,
    progress: Progress,
) -> Bot:
    """Make a bot that holds some of the places, and the share of some of the lookouts that see each."""
    rng = np.random.default_rng(seed)
    watchers = rng.choice(lookouts, settings.watchers)
    samples = rng.choice(places, min(settings.samples, len(places)), replace=False)
    exposure = np.zeros(len(samples))
    for done, watcher in enumerate(watchers, 1):
        exposure += can_see(arena, watcher, samples) / len(watchers)
        progress(done, len(watchers))
    arrays = {"samples": samples.astype(np.float32), "exposure": exposure.astype(np.float32)}
    summary = {"mean_exposure": round(float(exposure.mean()), 3)}
    return new_bot(kind, arena, arrays, settings, summary)


def exposure_cost(bot: Bot, points: np.ndarray) -> np.ndarray:
    """Return what being in view adds to the cost of a metre at each point, by the nearest sample."""
    stealth = stored.settings(bot, PlannerSettings).stealth
    samples = stored.numbers(bot, "samples", None, 3)
    exposure = stored.numbers(bot, "exposure", len(samples), within=(0, 1))
    return stealth * exposure[KDTree(samples).query(points)[1]]
