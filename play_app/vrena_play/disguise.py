"""Showing every player alike, whatever moves it.

True poses would give the game away: a headset tracks hands and room-scale steps, and a mouse turns the head
in exact steps. So a figure is made from its body, its hooks and the direction of its gaze alone.
"""

import math

import numpy as np

from vrena_env.arena.combat import WEAPONS
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import MatchBatch
from vrena_env.locomotion.player import HEAD, PLAYER
from vrena_play.broadcast import Broadcast
from vrena_policies.navigators.directions import from_angles, rotation_of, to_angles

_EASE = 1 - math.exp(-TICK_S / 0.1)  # Smooths over late commands, and over bots that decide every few ticks.
_ANGLE_DECIMALS = 2  # Coarser than a mouse's steps.
_SHOULDER_OUT_M, _SHOULDER_DOWN_M, _ARM_M = 0.2, 0.3, 0.4


class Disguise(Broadcast):
    def __init__(self, batch: MatchBatch) -> None:
        super().__init__(batch)
        self._eyes = np.array([0, batch.arena.physics.eye_m, 0])
        self._pointing = np.zeros((batch.slots, 3, 3))
        """Of the left hand, the right hand and the head."""
        self._origins: dict[tuple[int, int, int], np.ndarray] = {}

    def _figures(self) -> np.ndarray:
        true, status = self._batch.players[0], self._batch.status[0]
        shown, hooked = np.zeros(len(true), PLAYER), true["hooked"][..., None] > 0
        for name in "position", "velocity", "hooked":
            shown[name] = true[name]
        shown["button"], shown["anchor"] = true["hooked"], np.where(hooked, true["anchor"], 0)

        wanted = np.repeat(status["gaze"][:, None], 3, axis=1)
        ropes = from_angles(to_angles(true["anchor"] - true["position"][:, None]))
        wanted[:, :HEAD] = np.where(hooked, ropes, wanted[:, :HEAD])
        born = status["spawn_tick"] == self._batch.worlds["ticks"][0]
        self._pointing += (wanted - self._pointing) * np.where(born, 1, _EASE)[:, None, None]
        angles = to_angles(self._pointing).round(_ANGLE_DECIMALS) + 0.0
        yaw = angles[:, HEAD, :1]
        right = np.stack([np.cos(yaw), np.zeros_like(yaw), -np.sin(yaw)], axis=-1)
        shoulders = right * [[-_SHOULDER_OUT_M], [_SHOULDER_OUT_M]] - (0, _SHOULDER_DOWN_M, 0)
        shown["rotation"], shown["offset"] = rotation_of(angles), self._eyes
        shown["offset"][:, :HEAD] += shoulders + _ARM_M * from_angles(angles[:, :HEAD])
        return shown

    def _flights(self, flying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each flies from its owner's eyes to where it will end, even if a tracked hand fired it."""
        eyes = self._batch.players["position"][0] + self._eyes
        shots = flying[["owner", "hand", "fired_tick"]].tolist()
        self._origins = {shot: self._origins.get(shot, eyes[shot[0]]) for shot in shots}
        origins = np.array([self._origins[shot] for shot in shots]).reshape(-1, 3)
        ends = flying["position"] + flying["direction"] * flying["left_m"][:, None]
        directions = from_angles(to_angles(ends - origins))
        flown_s = (self._batch.worlds["ticks"][0] - flying["fired_tick"]) * TICK_S
        flown_m = flown_s * [WEAPONS[kind].speed_mps for kind in flying["weapon"]]
        return origins + directions * flown_m[:, None], directions
