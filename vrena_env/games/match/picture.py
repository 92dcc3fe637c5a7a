"""What `render_mode="rgb_array"` shows of a match."""

import numpy as np

from vrena_env.arena.physics import TICK_S
from vrena_env.engine.vectors import ZERO, along, load
from vrena_env.games.flag_run.picture import PICTURE_SIZE, avatar_of, camera_behind
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.state import IMPACT
from vrena_env.games.match.weapons import flight_s


def picture(batch: MatchBatch, world: int, slot: int) -> np.ndarray:
    """The world as it is now, from behind one player, with the shots of the last step."""
    from vrena_env.rendering.fight import Combatant, Fight, Shot, render_fight, team_shown
    from vrena_env.rendering.hud import draw_hud

    players, status, ctf = batch.players[world], batch.status[world], batch.setting.ctf
    living = [
        Combatant(
            avatar_of(players[each])._replace(team=team_shown(ctf, each, slot)),
            status["weapon"][each].tolist(),
        )
        for each in np.flatnonzero(status["alive"]).tolist()
    ]
    hands, events = players["position"][:, None] + players["offset"], batch.events(world)
    shots = [
        Shot(
            int(each["weapon"]),
            load(hands[each["player"], each["hand"]]),
            load(each["position"]),
            0.0,
            TICK_S,
        )
        for each in events[events["kind"] == IMPACT]
    ]
    for each in batch.projectiles(world):  # Each is shown halfway along a stretch of four metres.
        tail, nose = (along(load(each["position"]), load(each["direction"]), metres) for metres in (-2, 2))
        shots.append(
            Shot(int(each["weapon"]), tail, nose, flight_s(each["weapon"], 4), flight_s(each["weapon"], 2))
        )
    flags = [(flag["state"], load(flag["position"])) for flag in batch.flags[world] if ctf]
    fight = Fight(living, shots, [], batch.stocked()[world], flags)
    camera = camera_behind(batch.arena, avatar_of(players[slot])._replace(velocity=ZERO))  # Along its gaze.
    frame = render_fight(batch.arena, camera, fight, PICTURE_SIZE, int(batch.worlds["ticks"][world]) * TICK_S)
    scores, side = batch.side_scores()[world], status["side"][slot]
    return draw_hud(
        frame,
        team_shown(ctf, slot, slot),
        status["health"][slot],
        scores[side],
        np.delete(scores, side).max(),
    )
