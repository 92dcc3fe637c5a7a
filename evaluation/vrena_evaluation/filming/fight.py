"""The match around a followed player, at each frame of its clip."""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import load
from vrena_env.recording.match import MatchRun
from vrena_env.rendering.camera import Camera
from vrena_env.rendering.fight import AFTERGLOW_S, Combatant, Death, Fight, Shot, render_fight, team_shown
from vrena_env.rendering.hud import draw_hud
from vrena_evaluation.filming.performance import perform


class FilmedFight:
    def __init__(self, run: MatchRun, arena: Arena, fps: float) -> None:
        self._match, self._followed, self._arena, self._fps = run.match, run.slot, arena, fps
        match, rows = run.match, slice(run.ticks[0], run.ticks[-1] + 1)
        self._first_s, slots = run.ticks[0] * TICK_S, range(match.info.slots)
        self._performances = {
            slot: perform(match.follow(slot)[rows], arena, fps) for slot in match.played_slots
        }
        self._teams = [team_shown(match.info.mode == "ctf", slot, run.slot) for slot in slots]
        self._shots = np.nonzero(match["shot"])
        self._deaths = np.argwhere(np.diff(match["deaths"], axis=0) > 0) + np.array([1, 0])

    def picture(self, camera: Camera, frame: int, size: tuple[int, int], from_inside: bool) -> np.ndarray:
        match, followed, now_s = self._match, self._followed, self._first_s + frame / self._fps
        tick = min(int(now_s / TICK_S + 1e-6), len(match) - 1)
        living = [
            Combatant(
                self._performances[slot]
                .avatar(min(frame, len(self._performances[slot]) - 1))
                ._replace(team=self._teams[slot], seen_from_inside=from_inside and slot == followed),
                match["weapon"][tick, slot].tolist(),
            )
            for slot in np.flatnonzero(match["alive"][tick]).tolist()
        ]
        deaths = [
            Death(load(match["position"][died, slot]), self._teams[slot], max(now_s - died * TICK_S, 0.0))
            for died, slot in self._deaths
            if died <= tick and now_s < died * TICK_S + AFTERGLOW_S and not (from_inside and slot == followed)
        ]
        flags = zip(match["flag_state"][tick, 0], map(load, match["flag_position"][tick, 0]), strict=True)
        stocked = match.stocked(tick, len(self._arena.pickups))
        fight = Fight(
            living, self._shots_at(now_s), deaths, stocked, list(flags) * (match.info.mode == "ctf")
        )
        scores, enemies = match["team_score"][tick], match.sides != match.sides[followed]
        shown = match["health"][tick, followed], scores[followed], scores[enemies].max()
        return draw_hud(render_fight(self._arena, camera, fight, size, now_s), self._teams[followed], *shown)

    def _shots_at(self, now_s: float) -> list[Shot]:
        """Each is drawn from the hand that fired it, which is not its muzzle when the hand is modelled."""
        match, ages_s = self._match, now_s - self._shots[0] * TICK_S + 1e-6
        shown = (ages_s >= 0) & (ages_s < match["flight_s"][self._shots] + AFTERGLOW_S)
        return [
            Shot(
                int(match["weapon"][fired]),
                load(match["hand_position"][fired]),
                load(match["impact"][fired]),
                float(match["flight_s"][fired]),
                age_s,
            )
            for fired, age_s in zip(map(tuple, np.transpose(self._shots)[shown]), ages_s[shown], strict=True)
        ]
