"""Frames and clips at 720p, beside PyBullet's software renderer and beside the clip's own length."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh

from vrena_env.arena.loading import load_arena
from vrena_env.engine.bullet import import_pybullet
from vrena_env.engine.vectors import FORWARD, rotate
from vrena_env.recording.parquet import save_recording
from vrena_env.rendering.avatar import draw_avatar
from vrena_env.rendering.flag import draw_flag
from vrena_env.rendering.props import Props
from vrena_evaluation.filming.clip import ClipSettings, Pane
from vrena_evaluation.filming.video import film
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import episode_seeds, play_batch

SIZE = 1280, 720


def our_frame_s(pane, frames):
    pane.picture(0, SIZE)
    start = time.perf_counter()
    for frame in frames:
        pane.picture(frame, SIZE)
    return (time.perf_counter() - start) / len(frames)


def bullets_frame_s(pane, frames):
    """The same arena, flags, figure and cameras, in one colour with no shadows. Only drawing is timed."""
    bullet = import_pybullet()
    arena = pane.arena
    spent_s = 0.0
    bullet.connect(bullet.DIRECT)
    for frame in frames:
        camera = pane.camera_at(frame)
        props = Props(camera.lens(*SIZE))
        draw_avatar(props, pane.animation.avatar(frame), arena.physics, 1.0)
        for flag in arena.flags:
            draw_flag(props, flag, 0.0)
        # It draws one side of a triangle, so each is turned to face the camera.
        away = np.einsum("tx,tx->t", arena.normals, arena.triangles[:, 0] - camera.position) > 0
        walls = np.where(away[:, None, None], arena.triangles[:, ::-1], arena.triangles)
        corners = np.concatenate([walls, props.mesh()[0]]).reshape(-1, 3)
        bullet.resetSimulation()
        shape = bullet.createVisualShape(
            bullet.GEOM_MESH, vertices=corners.tolist(), indices=range(len(corners))
        )
        bullet.createMultiBody(baseVisualShapeIndex=shape)
        ahead = np.add(camera.position, rotate(camera.rotation, FORWARD))
        view = bullet.computeViewMatrix(camera.position, ahead, (0, 1, 0))
        lens = bullet.computeProjectionMatrixFOV(camera.fov_deg, SIZE[0] / SIZE[1], 0.1, 300)
        options = {"renderer": bullet.ER_TINY_RENDERER, "flags": bullet.ER_NO_SEGMENTATION_MASK}
        start = time.perf_counter()
        depths = bullet.getCameraImage(*SIZE, view, lens, **options)[3]
        spent_s += time.perf_counter() - start
        assert np.mean(np.less(depths, 1)) > 0.95, "PyBullet did not draw the arena"
    bullet.disconnect()
    return spent_s / len(frames)


def finely_cut(arena):
    corners = arena.triangles.reshape(-1, 3)
    faces = np.arange(3 * len(arena.triangles)).reshape(-1, 3)
    corners, faces, origins = trimesh.remesh.subdivide_to_size(corners, faces, 1.05, return_index=True)
    return replace(arena, triangles=corners[faces], colours=arena.colours[origins])


def peak_mb(run, out):
    tracemalloc.start()
    film(run, out, size=(640, 360), force=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    arena = load_arena("contrast")
    (run,) = play_batch(load_policy("pilot", arena), episode_seeds(0, 1, "benchmark"))
    pane = Pane(run, arena, ClipSettings())
    frames = np.linspace(0, len(pane.animation) - 1, 12).astype(int).tolist()
    ours_s = our_frame_s(pane, frames * 10)
    bullets_s = bullets_frame_s(pane, frames)
    print(f"720p frames: {1 / ours_s:.0f} a second, and PyBullet {1 / bullets_s:.1f}")
    print(f"  {bullets_s / ours_s:.0f} times as fast (target: 20)")
    fine = finely_cut(arena)
    fine_s = our_frame_s(Pane(run, fine, ClipSettings()), frames * 3)
    print(f"  cut into {len(fine.triangles):,} triangles, a frame takes {fine_s / ours_s:.1f} times as long")

    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "run.parquet")
        out = Path(folder, "run.mp4")
        save_recording(run, recording)
        start = time.perf_counter()
        plays_s = film(run, out)[out] / 30
        print(f"An MP4 of {plays_s:.1f} s, as a share of the time that it plays (target: under 1)")
        print(f"  {(time.perf_counter() - start) / plays_s:.2f} for film()")
        start = time.perf_counter()
        command = sys.executable, "-m", "vrena_cli", "video", recording, "--out", out, "--force"
        subprocess.run(command, check=True, capture_output=True)
        print(f"  {(time.perf_counter() - start) / plays_s:.2f} for the command, start-up included")
        short_mb = peak_mb(run[: len(run) // 10], out)
        long_mb = peak_mb(run, out)
        print(
            f"Python's and NumPy's peak memory, for a clip 10 times as long: {long_mb / short_mb:.2f} times"
        )


if __name__ == "__main__":
    main()
