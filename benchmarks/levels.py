"""Loading and stepping in levels of 100,000 triangles, against Contrast.

Targets: loading takes under 10 s, and stepping is at most 5 times slower than on Contrast.
Loading runs from the file to the first observation, with the kernels compiled already.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import trimesh

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.loading import load_arena
from vrena_env.formats.gltf_export import export_gltf

TRIANGLES = 100_000
WORLDS = 1024
STEPS = 50
ROUNDS = 5


def fine_contrast(triangles: int = TRIANGLES) -> Arena:
    """The same rooms, cut into small triangles, so that the count is the only difference."""
    contrast = load_arena("contrast")
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(contrast.triangles))
    while len(mesh.faces) < triangles:
        largest = np.argsort(-mesh.area_faces)[
            : min(len(mesh.faces) // 4, (triangles - len(mesh.faces)) // 3 + 1)
        ]
        mesh = mesh.subdivide(largest)
    return replace(contrast, name="fine_contrast", triangles=mesh.triangles, colours=np.full(3, 0.7))


def boulder_field() -> Arena:
    """An open level: rolling ground of 160 m square, with 156 boulders on it and above it."""
    rng = np.random.default_rng(0)
    x, z = np.meshgrid(*[np.linspace(-80, 80, 160)] * 2, indexing="ij")
    grid = np.dstack([x, np.sin(x / 9) * np.sin(z / 7), z])
    a = grid[:-1, :-1]
    b = grid[:-1, 1:]
    c = grid[1:, 1:]
    d = grid[1:, :-1]
    parts = [np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))]
    ball = trimesh.creation.icosphere(2).triangles
    parts += [ball * rng.uniform(1, 4, 3) + rng.uniform((-75, 0, -65), (75, 20, 65)) for _ in range(156)]
    return replace(
        load_arena("contrast"),
        name="boulder_field",
        triangles=np.concatenate(parts),
        colours=np.full(3, 0.7),
        spawns=(Spawn(position=(0, 0, -70), spread_m=3),),
        flags=(Flag(position=(0, 0, 70)),),
        zones=(),
    )


def save_obj(arena: Arena, path: Path) -> None:
    markers = ("spawn", arena.starts[0].position), ("flag", arena.flags[-1].position)
    text = trimesh.Trimesh(**trimesh.triangles.to_kwargs(arena.triangles)).export(file_type="obj")
    path.write_text(text + "".join(f"\no {name}\nv {x} {y} {z}" for name, (x, y, z) in markers))


def start(arena: str | Path) -> gym.vector.VectorEnv:
    envs = gym.make_vec("Vrena/FlagRun-v0", num_envs=WORLDS, arena=arena)
    envs.reset(seed=0)
    return envs


def step_s(envs: gym.vector.VectorEnv, actions: np.ndarray) -> float:
    began = time.perf_counter()
    for action in actions:
        envs.step(action)
    return (time.perf_counter() - began) / len(actions)


def main() -> None:
    contrast = start("contrast")
    # Each random action is held for half a second, so that players travel and meet surfaces.
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS // 5, *contrast.action_space.shape))
    actions = actions.astype(np.float32).repeat(5, axis=0)
    step_s(contrast, actions)
    print(f"{'level':<20}{'triangles':>10}{'load (s)':>10}{'step time / Contrast':>23}")
    with tempfile.TemporaryDirectory() as folder:
        fine = fine_contrast()
        field = boulder_field()
        for arena, suffix in (fine, ".glb"), (field, ".glb"), (field, ".obj"):
            path = Path(folder, arena.name + suffix)
            (save_obj if suffix == ".obj" else export_gltf)(arena, path)
            began = time.perf_counter()
            envs = start(path)
            load_s = time.perf_counter() - began
            ratio = np.median([step_s(envs, actions) / step_s(contrast, actions) for _ in range(ROUNDS)])
            print(f"{path.name:<20}{len(arena.triangles):>10,}{load_s:>10.1f}{ratio:>23.2f}")


if __name__ == "__main__":
    main()
