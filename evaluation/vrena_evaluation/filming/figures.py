"""Which figure a recording is filmed with, and in which colour."""

import numpy as np

from vrena_env.arena.arena import Arena, Team
from vrena_env.recording.recording import Recording
from vrena_env.rendering.fight import team_shown
from vrena_evaluation.filming.animation import Animation, without_repeats
from vrena_evaluation.filming.gait import animate_walk
from vrena_evaluation.filming.hook_animation import animate_hooks, ropes_of


def animate(recording: Recording, arena: Arena, fps: float) -> Animation:
    """A walker in an arena where players walk, unless the recording has ropes. Otherwise a hook player."""
    team = shown_team(recording, arena)
    if arena.physics.travel == "walk" and not shows_ropes(recording):
        return animate_walk(recording, arena, fps, team)
    return animate_hooks(recording, arena, fps, team)


def shows_ropes(recording: Recording) -> bool:
    """Whether its clip has a rope at any time."""
    hooked, _ = ropes_of(recording)
    return bool(hooked.any())


def shown_team(recording: Recording, arena: Arena) -> Team:
    """The colour of the followed player. In a lone run, it is that of the spawn nearest to the start."""
    if recording.match_mode:
        slot = recording.need_match().slot
        return team_shown(recording.match_mode == "ctf", slot, slot)
    start = without_repeats(recording).position[0]
    nearest = min(arena.spawns, key=lambda spawn: float(np.linalg.norm(start - spawn.position)), default=None)
    return (nearest and nearest.team) or "blue"
