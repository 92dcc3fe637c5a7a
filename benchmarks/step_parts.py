"""Where a step's time goes: its parts are timed one by one, on a copy of a running batch, on one thread."""

import time
from collections import defaultdict

import gymnasium as gym
import numba
import numpy as np
from simulator import random_actions

from vrena_env.engine.fan import RAYS
from vrena_env.engine.interface import cast_fans
from vrena_env.engine.lanes import LANE_COUNT, mask_of
from vrena_env.games.flag_run import rules
from vrena_env.locomotion import rules as locomotion

WORLDS = 1024
STEPS = 600
RAY_COUNT = len(RAYS)


def obey(scene, setting, players, courses, commands, out, start, stop):
    for index in range(start, stop):
        locomotion.obey(scene, setting.physics, players[index], commands[index], setting.ticks_per_step)


def travel(scene, setting, players, courses, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        group = locomotion.load_group(setting.physics, players[first : first + LANE_COUNT])
        for _ in range(setting.ticks_per_step):
            group = locomotion.travel_group(scene, setting.physics, group, mask_of(2**LANE_COUNT - 1))
        for slot in range(LANE_COUNT):
            locomotion.store_player(setting.physics, group, slot, players[first + slot])


def find_ways(scene, setting, players, courses, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        group = slice(first, first + LANE_COUNT)
        locomotion.find_ways(setting.physics, setting.routes, players[group], courses[group])


def cast_rays(scene, setting, players, courses, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        group = slice(first, first + LANE_COUNT)
        cast_fans(scene, players[group]["position"], setting.physics.reach_m, out[group, :RAY_COUNT])


def observe(scene, setting, players, courses, commands, out, start, stop):
    for first in range(start, stop, LANE_COUNT):
        group = slice(first, first + LANE_COUNT)
        locomotion.observe(scene, setting.physics, setting.scales, players[group], courses[group], out[group])


PARTS = obey, travel, find_ways, cast_rays, observe


def main() -> None:
    numba.config.NUMBA_NUM_THREADS = 1
    envs = gym.make_vec("Vrena/FlagRun-v0", num_envs=WORLDS)
    envs.reset(seed=0)
    actions = random_actions(WORLDS)
    batch = envs.unwrapped.batch
    run = batch.engine.run
    seconds = defaultdict(list)

    def timed(rule, *arguments, **options):
        began = time.perf_counter()
        run(rule, *arguments, **options)
        seconds[rule].append(time.perf_counter() - began)

    batch.engine.run = timed
    for step in range(STEPS):
        action = actions[step // 3 % 64]
        copies = batch.player_states(), batch.courses.copy(), action, np.zeros_like(batch.observations)
        for part in PARTS:
            timed(part, WORLDS, batch.setting, *copies, same_types=True)
        began = time.perf_counter()
        envs.step(action)
        seconds["whole"].append(time.perf_counter() - began)

    # Hooks fire only when the action changes, so the median is taken over threes of steps.
    usual = {
        name: np.median(np.reshape(seconds[name], (-1, 3)).mean(axis=1))
        for name in (*PARTS, rules.advance, "whole")
    }
    rows = {
        "firing hooks": usual[obey],
        "five ticks of travel and contact": usual[travel],
        "the 18 rays": usual[cast_rays],
        "the path to the flag": usual[find_ways],
        "the rest of the observation": usual[observe] - usual[cast_rays],
        "Python: checking actions, new arrays, the info": usual["whole"] - usual[rules.advance],
    }
    for words, part_s in rows.items():
        print(f"{words:<48}{part_s / WORLDS * 1e9:>6.0f} ns{part_s / sum(rows.values()):>6.0%}")
    print(f"{'their sum':<48}{sum(rows.values()) / WORLDS * 1e9:>6.0f} ns")
    print(f"{'a whole step of one world':<48}{usual['whole'] / WORLDS * 1e9:>6.0f} ns")


if __name__ == "__main__":
    main()
