"""The match around a followed player, at each frame of its clip."""

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import Vec, load
from vrena_env.recording.match import MatchRun
from vrena_env.rendering.avatar import Avatar
from vrena_env.rendering.camera import Camera
from vrena_env.rendering.fight import (
    AFTERGLOW_S,
    ArmedAvatar,
    Death,
    Fight,
    VisibleShot,
    render_fight,
    team_shown,
)
from vrena_env.rendering.hud import draw_hud
from vrena_evaluation.filming.figures import animate


class FilmedFight:
    """Draws all the players of a match, over the time of one player's run."""

    def __init__(self, run: MatchRun, arena: Arena, fps: float) -> None:
        match = run.match
        rows = slice(run.ticks[0], run.ticks[-1] + 1)
        self._match = match
        self._followed = run.slot
        self._arena = arena
        self._fps = fps
        self._ctf = run.match_mode == "ctf"
        self._first_s = run.ticks[0] * TICK_S
        self._animations = {
            slot: animate(match.follow(slot)[rows], arena, fps) for slot in match.played_slots
        }
        self._teams = [team_shown(self._ctf, slot, run.slot) for slot in range(match.info.slots)]
        self._shots = np.argwhere(match["shot"])  # A tick, a slot and a hand.
        self._flights_s = match["flight_s"][match["shot"]]
        self._deaths = np.argwhere(np.diff(match["deaths"], axis=0) > 0) + np.array([1, 0])  # A tick, a slot.

    def picture(self, camera: Camera, frame: int, size: tuple[int, int], from_inside: bool) -> np.ndarray:
        match = self._match
        now_s = self._first_s + frame / self._fps
        tick = min(int(now_s / TICK_S + 1e-6), len(match) - 1)
        hidden = self._followed if from_inside else None

        living = []
        for slot in np.flatnonzero(match["alive"][tick]).tolist():
            avatar = self._avatar(slot, frame)._replace(seen_from_inside=slot == hidden)
            living.append(ArmedAvatar(avatar, match["weapon"][tick, slot].tolist()))
        deaths = [
            Death(load(match["position"][died, slot]), self._teams[slot], max(now_s - died * TICK_S, 0.0))
            for died, slot in self._deaths
            if died <= tick and now_s < died * TICK_S + AFTERGLOW_S and slot != hidden
        ]
        flags = [
            (match["flag_state"][tick, 0, team], load(match["flag_position"][tick, 0, team]))
            for team in range(2 if self._ctf else 0)
        ]
        stocked = match.stocked(tick, len(self._arena.pickups))
        fight = Fight(living, self._shots_at(now_s), deaths, stocked, flags)
        return self._with_hud(render_fight(self._arena, camera, fight, size, now_s), tick)

    def _avatar(self, slot: int, frame: int) -> Avatar:
        animation = self._animations[slot]
        return animation.avatar(min(max(frame, 0), len(animation) - 1))._replace(team=self._teams[slot])

    def _with_hud(self, picture: np.ndarray, tick: int) -> np.ndarray:
        match = self._match
        followed = self._followed
        scores = match["team_score"][tick]
        enemy_score = scores[match.sides != match.sides[followed]].max()
        health = match["health"][tick, followed]
        return draw_hud(picture, self._teams[followed], health, scores[followed], enemy_score)

    def _shots_at(self, now_s: float) -> list[VisibleShot]:
        match = self._match
        ages_s = now_s - self._shots[:, 0] * TICK_S + 1e-6
        shown = (ages_s >= 0) & (ages_s < self._flights_s + AFTERGLOW_S)
        return [
            VisibleShot(
                weapon=int(match["weapon"][tick, slot, hand]),
                muzzle=self._hand_position(tick, slot, hand),
                impact=load(match["impact"][tick, slot, hand]),
                flight_s=float(match["flight_s"][tick, slot, hand]),
                age_s=age_s,
            )
            for (tick, slot, hand), age_s in zip(self._shots[shown], ages_s[shown], strict=True)
        ]

    def _hand_position(self, tick: int, slot: int, hand: int) -> Vec:
        """A shot is drawn from the hand as it is drawn, which is not its muzzle when the hand is modelled."""
        if self._arena.physics.travel == "hooks":
            return load(self._match["hand_position"][tick, slot, hand])
        frame = round((tick * TICK_S - self._first_s) * self._fps)
        if frame < 0 or slot not in self._animations:  # It was fired before the clip began.
            return load(self._match["position"][tick, slot])
        return self._avatar(slot, frame).hands[hand].position
