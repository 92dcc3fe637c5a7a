"""Where a step's time goes: its parts are timed one by one, on a copy of a running batch, on one thread."""

import time
from collections import defaultdict

import gymnasium as gym
import numba
import numpy as np
from simulator import random_actions

from vrena_env.engine.lanes import LANE_COUNT, lane, mask_of
from vrena_env.engine.vectors import gather, load, store, vector_in
from vrena_env.games.flag_run import rules
from vrena_env.games.flag_run.observation import observe, observe_rays
from vrena_env.locomotion.hooks.firing import use_hook
from vrena_env.locomotion.hooks.motion import load_lanes, travelled, write_back
from vrena_env.locomotion.hooks.navigation import look_up, prepare_look_up

WORLDS, STEPS = 1024, 600


def hooks(scene, task, players, commands, out, start, stop):
    for index in range(start, stop):
        for hand in range(2):
            use_hook(scene, task.physics, players[index], commands[index], hand)


def travel(scene, task, players, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        party = load_lanes(players[first : first + LANE_COUNT])
        for _ in range(task.ticks_per_step):
            party = travelled(scene, task.physics, party, mask_of(2**LANE_COUNT - 1))
        for slot in range(LANE_COUNT):
            write_back(party, slot, players[first + slot])


def rays(scene, task, players, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        group = slice(first, first + LANE_COUNT)
        observe_rays(scene, task.physics, players[group]["position"], out[group])


def path(scene, task, players, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        position = gather(players[first : first + LANE_COUNT]["position"])
        prepare_look_up(task.field, position)
        distance_m, waypoint = look_up(task.field, position)
        for slot in range(LANE_COUNT):
            out[first + slot, 3] = lane(distance_m, slot)
            store(out[first + slot], vector_in(waypoint, slot))


def scaling(scene, task, players, commands, out, start, stop):
    for index in range(start, stop):
        head, way = load(players[index]["position"]), load(out[index])
        observe(task.physics, task.scales, players[index], head, task.goal, out[index, 3], way, out[index])


PARTS = {
    hooks: "firing hooks",
    travel: "five ticks of travel and contact",
    rays: "the 18 rays",
    path: "the path to the flag",
    scaling: "the rest of the observation",
}


def main() -> None:
    numba.config.NUMBA_NUM_THREADS = 1
    envs, actions = gym.make_vec("Vrena/FlagRun-v0", num_envs=WORLDS), random_actions(WORLDS)
    envs.reset(seed=0)
    batch, seconds = envs.unwrapped.batch, defaultdict(list)
    run = batch.engine.run

    def timed(rule, *arguments, **options):
        began = time.perf_counter()
        run(rule, *arguments, **options)
        seconds[rule].append(time.perf_counter() - began)

    batch.engine.run = timed
    for step in range(STEPS):
        action, players = actions[step // 3 % 64], batch.players[:, 0].copy()
        out = np.zeros_like(batch.observations)
        for part in PARTS:
            timed(part, WORLDS, batch.task, players, action, out, same_types=True)
        began = time.perf_counter()
        envs.step(action)
        seconds["whole"].append(time.perf_counter() - began)

    # Hooks fire only when the action changes, so the median is taken over threes of steps.
    usual = {
        name: np.median(np.reshape(seconds[name], (-1, 3)).mean(axis=1))
        for name in (*PARTS, rules.advance, "whole")
    }
    rows = {words: usual[part] for part, words in PARTS.items()}
    rows["Python: checking actions, new arrays, the info"] = usual["whole"] - usual[rules.advance]
    for words, part_s in rows.items():
        print(f"{words:<48}{part_s / WORLDS * 1e9:>6.0f} ns{part_s / sum(rows.values()):>6.0%}")
    print(f"{'their sum':<48}{sum(rows.values()) / WORLDS * 1e9:>6.0f} ns")
    print(f"{'a whole step of one world':<48}{usual['whole'] / WORLDS * 1e9:>6.0f} ns")


if __name__ == "__main__":
    main()
