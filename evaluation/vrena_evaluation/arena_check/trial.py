"""Letting the planner play in a level: to test the level's markers, and to choose markers that work."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from vrena_env.arena.arena import Arena, Flag, Spawn
from vrena_env.arena.sectors import Point
from vrena_env.games.flag_run.batch import TIME_LIMIT_S
from vrena_env.games.flag_run.rules import FLAG_RADIUS_M
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_evaluation.arena_check.findings import goal_flag
from vrena_evaluation.arena_check.places import Places
from vrena_policies.catalogue import load_policy
from vrena_policies.rollout import episode_seeds, play_batch

RUNS = 8
_PROPOSAL_TIME_LIMIT_S = TIME_LIMIT_S / 3  # A proposed run leaves time to spare for slower bots.
_PROPOSAL_SUCCESS = 0.75
_DISTANCE_SHARES = 1, 0.7, 0.45, 0.25
"""How far apart a proposed spawn and flag are tried, as shares of the longest path."""


class Course(NamedTuple):
    """Where a run begins and ends."""

    spawn: Point
    flag: Point


def play_planner(arena: Arena, runs: int = RUNS, time_limit_s: float = TIME_LIMIT_S) -> list[Recording]:
    """Runs of the built-in planner to the flag, or else to drawn goals. The seeds are the same each time."""
    seeds = episode_seeds(0, runs, "arena check")
    task = "flag" if arena.flags else "goal"
    return play_batch(load_policy("planner", arena), seeds, time_limit_s=time_limit_s, task=task)


def candidate_courses(places: Places) -> list[Course]:
    """Courses for an arena that lacks a spawn, a flag or both. They keep the marker that it has.

    The first is the longest. There are none if the arena has no floor.
    """
    arena = places.arena
    if not len(places.feet):
        return []
    if arena.spawns:
        spawn = arena.starts[0].position
        courses = [Course(spawn, flag) for flag in places.away_from(spawn, _DISTANCE_SHARES)]
    else:
        if arena.flags:
            flags = [goal_flag(arena).position]
        else:
            (one_end,) = places.away_from(places.feet.mean(axis=0))
            other_end, *middle = places.away_from(one_end, [1, 0.5])
            flags = [other_end, one_end, *middle]
        courses = [
            Course(spawn, flag) for flag in flags for spawn in places.away_from(flag, _DISTANCE_SHARES)
        ]
    apart = [course for course in courses if math.dist(*course) > 2 * FLAG_RADIUS_M + 1]
    return list(dict.fromkeys(apart)) or courses[:1]


def playable_course(arena: Arena, courses: list[Course]) -> Course | None:
    """A long one of the courses that the planner finishes in most of its runs, or None.

    The courses to one flag are tried together. It stops at a flag that has a course of half the longest.
    """
    playable: list[Course] = []
    for flag in dict.fromkeys(course.flag for course in courses):
        playable += _playable_courses_to(arena, flag, [course for course in courses if course.flag == flag])
        if any(math.dist(*course) >= math.dist(*courses[0]) / 2 for course in playable):
            break
    return max(playable, key=lambda course: math.dist(*course), default=None)


def _playable_courses_to(arena: Arena, flag: Point, courses: list[Course]) -> list[Course]:
    spawns = arena.spawns or tuple(Spawn(position=course.spawn) for course in courses)
    staged = replace(arena, spawns=spawns, flags=(Flag(position=flag),))
    try:
        runs = play_planner(staged, RUNS * len(courses), _PROPOSAL_TIME_LIMIT_S)
    except InputError:  # The planner has found no route.
        return []
    starts = arena.standing_at(np.array([course.spawn for course in courses]))
    course_numbers = cdist([run.position[0] for run in runs], starts).argmin(axis=1)
    tries = np.bincount(course_numbers, minlength=len(courses))
    wins = np.bincount(course_numbers, [run.succeeded for run in runs], minlength=len(courses))
    is_playable = (wins >= 3) & (wins >= _PROPOSAL_SUCCESS * tries)
    return [course for course, plays in zip(courses, is_playable, strict=True) if plays]
