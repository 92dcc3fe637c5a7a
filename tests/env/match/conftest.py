import numpy as np
import pytest

from vrena_env.arena.arena import Arena, Flag, Pickup, Spawn
from vrena_env.arena.combat import WEAPON_NAMES
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import SectorGrid
from vrena_env.games.match.actions import match_action
from vrena_env.games.match.batch import MatchBatch
from vrena_env.games.match.learner import rewards_of
from vrena_env.games.match.senses import MatchSenses
from vrena_env.games.match.state import EVENT_KINDS
from vrena_env.locomotion.hooks.actions import aim_action, body_action


def quad(a, b, c, d):
    return [[a, b, c], [a, c, d]]


YARD = Arena(
    "yard",
    quad((-30, 0, -15), (-30, 0, 15), (30, 0, 15), (30, 0, -15))  # The floor, with nothing around it.
    + quad((20, 0, -5), (20, 6, -5), (20, 6, 5), (20, 0, 5)),  # A wall.
    0.5,
    SectorGrid(pivot=(-30, 0, -15), size=(60, 10, 30), unit_m=10),
    Physics(),
    (Spawn(position=(-26, 0, -12), team="blue"), Spawn(position=(-26, 0, 12), team="red")),
    (Flag(position=(-15, 0, -12), team="blue"), Flag(position=(-15, 0, 12), team="red")),
    (
        Pickup(position=(0, 0, 12), kind="health"),
        Pickup(position=(10, 0, 12), kind="railgun"),
        Pickup(position=(20.3, 0, -3), kind="rocket"),
    ),
)


class Scene:
    """A staged match, a tick at a time. `me` and `mate` play `foe` and `other_foe`."""

    def __init__(self, engine, team, mode, **options):
        self.batch = MatchBatch(
            1, mode, 4, YARD, engine, **{"actions": "body", "ticks_per_step": 1} | options
        )
        self.batch.watch()
        self.batch.reset(True, [0])
        self.team, self.me, self.foe, self.mate, self.other_foe = team, team, 1 - team, 2 + team, 3 - team
        self.status, self.players, self.flags = (
            self.batch.status[0],
            self.batch.players[0],
            self.batch.flags[0],
        )
        self.world, self.bases = self.batch.worlds[0], np.array(self.batch.setting.bases)
        self.aim, self.gaze = np.tile([1.0, 0, 0], (4, 2, 1)), np.tile([1.0, 0, 0], (4, 1))
        self.trigger, self.button, self.poses = np.zeros((4, 2), bool), np.zeros((4, 2), bool), {}
        self.events, self.rewards = [], np.zeros(4)

    def put(self, slot, x, z=0, y=1):
        self.players["position"][slot], self.players["velocity"][slot] = (x, y, z), 0

    def arm(self, slot, weapon, hand=1):
        self.status["weapon"][slot, hand] = WEAPON_NAMES.index(weapon)

    def aim_at(self, slot, point, hand=1):
        self.aim[slot, hand] = np.subtract(point, self.players["position"][slot] + (0, 0.7, 0))

    def run(self, seconds=0.02):
        for _ in range(round(seconds / self.batch.step_s)):
            moves = body_action if self.batch.actions == "body" else aim_action
            self.batch.step(
                match_action(moves(self.aim, self.button, **self.poses), self.trigger, self.gaze)[None]
            )
            self.events += list(self.batch.events())
            self.rewards += rewards_of(self.status)

    def fire(self, slot, hand=1):
        self.trigger[slot, hand] = True
        self.run(self.batch.step_s)
        self.trigger[slot, hand] = False

    def kill(self, shooter, victim):
        """From two metres away, wherever the victim is."""
        x, y, z = self.players["position"][victim]
        self.put(shooter, x - 2.5, z, y)
        self.aim_at(shooter, (x, y, z))
        self.status["health"][victim], self.status["ready_tick"][shooter] = 1, 0
        self.fire(shooter)

    def told(self, kind):
        return [event for event in self.events if EVENT_KINDS[event["kind"]] == kind]

    def senses(self, slot):
        return MatchSenses.read(self.batch.observations[0, slot], YARD)


@pytest.fixture(params=[0, 1], ids=["blue", "red"])
def stage(request, engine):
    """Makes a scene, for either team under either engine."""
    made = []

    def make(mode="ctf", **options):
        made.append(Scene(engine, request.param, mode, **options))
        return made[-1]

    yield make
    for scene in made:
        scene.batch.engine.close()


@pytest.fixture
def scene(stage):
    """Capture the flag, in which `me` faces `foe` ten metres ahead."""
    scene = stage()
    scene.put(scene.me, 0)
    scene.put(scene.foe, 10)
    return scene
