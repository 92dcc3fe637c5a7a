"""A tick of a match, as the pages are told it. `static/js/match.js` reads it."""

from typing import Any

import numpy as np

from vrena_env.arena.combat import TEAMS
from vrena_env.arena.physics import TICK_S
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.state import EVENT_KINDS, HURT, IMPACT
from vrena_env.recording.match import FLAG_STATES
from vrena_play.avatars import avatar_rows

_PUBLIC = "alive", "score", "kills", "deaths", "weapon", "carrying"


class Broadcast:
    """One for each match."""

    def __init__(self, batch: MatchBatch) -> None:
        self._batch = batch

    def to_all(self) -> dict[str, Any]:
        """Call it once in a tick."""
        batch, flying = self._batch, self._batch.projectiles()
        flags = [
            {"team": team, "state": FLAG_STATES[flag["state"]], "position": _rounded(flag["position"])}
            for team, flag in zip(TEAMS, batch.flags[0], strict=True)
        ]
        return {
            "tick": int(batch.worlds["ticks"][0]),
            "avatars": avatar_rows(self._figures()),
            **{name: batch.status[name][0].tolist() for name in _PUBLIC},
            "side_scores": batch.side_scores()[0].tolist(),
            "flags": flags if batch.setting.ctf else [],
            "stocked": batch.stocked()[0].tolist(),
            "projectiles": _rounded(np.column_stack([*self._flights(flying), flying["weapon"]])),
            "events": [_told(event) for event in batch.events() if event["kind"] != HURT],
        }

    def to_slot(self, slot: int) -> dict[str, Any]:
        """What only this player knows, as with a bot."""
        status, tick = self._batch.status[0, slot], self._batch.worlds["ticks"][0]
        wait_s = max(0, int(status["spawn_tick"] - tick)) * TICK_S
        return {"health": max(0, int(status["health"])), "respawn_s": round(wait_s, 2)}

    def _figures(self) -> np.ndarray:
        return self._batch.players[0]

    def _flights(self, flying: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The projectiles' positions and directions."""
        return flying["position"], flying["direction"]


def _told(event: np.void) -> dict[str, Any]:
    """A shot has no muzzle: the page draws it from the hand that it shows."""
    told = {name: int(event[name]) for name in ("player", "other", "hand", "weapon")}
    landing = {"position": _rounded(event["position"]), "hit": bool(event["amount"])}
    return {"kind": EVENT_KINDS[event["kind"]], **told, **(landing if event["kind"] == IMPACT else {})}


def _rounded(values: np.ndarray) -> list:
    return (values.astype(float).round(2) + 0.0).tolist()  # A zero's sign would hint at how it was made.
