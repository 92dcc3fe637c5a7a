"""Generated arenas, on which a network learns to travel without learning one map."""

import numpy as np
import trimesh

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import SectorGrid


def practice_arena(rng: np.random.Generator) -> Arena:
    """Generate a floor with blocks on it.

    Some arenas have walls or a roof, some have hooks that reel, and some have the flag on a block.
    """
    width_m, length_m, height_m = rng.uniform((15, 30, 5), (45, 80, 14))
    # Each box is a centre and a size. The first is the floor.
    boxes = [((0.0, -0.5, 0.0), (width_m, 1.0, length_m))]
    cover = ("open", "walls", "roof")[rng.integers(3)]
    if cover == "walls":
        for side in -0.5, 0.5:
            boxes.append(((side * width_m, height_m / 4, 0), (0.5, height_m / 2, length_m)))
            boxes.append(((0, height_m / 4, side * length_m), (width_m, height_m / 2, 0.5)))
    if cover == "roof":
        boxes.append(((0, height_m / 2, 0), (width_m, height_m, length_m)))
    for _ in range(rng.integers(2, 10)):
        x, z = rng.uniform(-1, 1, 2) * (width_m / 2 - 1, length_m / 2 - 11)
        across, up, deep = rng.uniform((1, 1, 0.5), (width_m / 2, height_m, 6))
        boxes.append(((x, up / 2, z), (across, up, deep)))
    start_x, flag_x = rng.uniform(-1, 1, 2) * (width_m / 2 - 4)
    flag_y = rng.choice([0, rng.uniform(1, height_m - 3)])
    flag = np.array([flag_x, flag_y, length_m / 2 - 4])
    boxes.append(((flag[0], flag[1] / 2 - 0.01, flag[2]), (5, flag[1] + 0.02, 5)))

    turn = trimesh.transformations.rotation_matrix(rng.uniform(0, 2 * np.pi), (0, 1, 0))[:3, :3]
    triangles = np.concatenate([trimesh.creation.box(size).triangles + centre for centre, size in boxes])
    reels = rng.random() < 0.25
    return Arena(
        "practice",
        triangles @ turn,
        np.full(3, 0.5),
        SectorGrid(pivot=(-50, -5, -50), size=(100, 25, 100), unit_m=10),
        Physics(hook_model="reel" if reels else "pull", reach_m=rng.uniform(28, 80) if reels else 28),
        spawns=(Spawn(position=tuple((start_x, 0, 4 - length_m / 2) @ turn), spread_m=3),),
        flags=(Flag(position=tuple(flag @ turn)),),
    )
