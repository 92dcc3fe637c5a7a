"""A match of the live Turing test, in which no one is told who is who."""

from collections.abc import Sequence
from random import SystemRandom
from typing import Any

from vrena_play.bout import Bout
from vrena_play.contestant import Contestant
from vrena_play.disguise import Disguise
from vrena_play.ring import Ring

ALIASES = (
    *("Alder", "Aspen", "Basalt", "Birch", "Cedar", "Cobalt", "Coral", "Delta", "Dune", "Ember", "Fern"),
    *("Fjord", "Flint", "Garnet", "Heron", "Indigo", "Jade", "Juniper", "Kelp", "Lark", "Maple", "Marsh"),
    *("Nettle", "Onyx", "Otter", "Pebble", "Quartz", "Reed", "Sable", "Tundra", "Walnut", "Wren"),
)


class BlindBout(Bout):
    """Everyone is there from the start, in a random slot and under a random name, and seems to stay."""

    def __init__(self, ring: Ring, people: Sequence[Contestant], seed: int, consent: str) -> None:
        # Not from the seed, which would deal the same slots again whenever a server was started with it.
        lot, slots = SystemRandom(), ring.batch.slots
        self._aliases = lot.sample(ALIASES, slots)
        dealt = dict(zip(lot.sample(range(slots), len(people)), people, strict=True))
        super().__init__(ring, dealt, seed, consent)

    @property
    def has_room(self) -> bool:
        return False

    def _announce(self) -> None:
        """The names never change, and even a message that said so would mark a handover."""

    def _name(self, slot: int) -> str:
        return self._aliases[slot]

    def _notes(self, slot: int) -> dict[str, Any]:
        return {"alias": self._aliases[slot]}

    def _new_broadcast(self) -> Disguise:
        return Disguise(self._ring.batch)
