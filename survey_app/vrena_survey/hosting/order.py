"""Which clips the n-th respondent sees, and in what order."""

import math
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from vrena_survey.study import Key, reference_truth

Item = TypeVar("Item")


def trials(key: Key, number: int, *, paired: bool) -> list[tuple[str, ...]]:
    """A clip for each page, or two. None comes twice, since a clip that came back would be the human's."""
    conditions: dict[str, list[str]] = {}
    for name, clip in key.clips.items():
        conditions.setdefault(clip.policy, []).append(name)
    most = key.clips_per_respondent or len(key.clips)

    def deal(deck: str, clips: list[str], count: int) -> list[str]:
        return _deal(clips, min(count, len(clips)), number, f"{key.order_seed}/deck/{deck}")

    if not paired:
        singles = [(clip,) for name, clips in conditions.items() for clip in deal(name, clips, most)]
        return [trial for _, trial in _arrange(singles, number, key.order_seed)]

    truth = reference_truth([clip.truth for clip in key.clips.values()])
    humans = [name for name, clip in key.clips.items() if clip.truth == truth]
    rivals = {name: clips for name, clips in conditions.items() if clips[0] not in humans}
    each = min(most, len(humans) // len(rivals))
    bots = [clip for name, clips in rivals.items() for clip in deal(name, clips, each)]
    partners = deal("", humans, len(bots))
    Random(f"{key.order_seed}/partners/{number}").shuffle(partners)
    # Each two respondents mirror each other's sides. Within one respondent the sides are coin flips, so that
    # counting them tells nothing.
    coins = Random(f"{key.order_seed}/sides/{number // 2}")
    swapped = [(coins.getrandbits(1) + number) % 2 for _ in bots]
    pairs = list(zip(bots, partners, strict=True))
    return [pair[::-1] if swapped[slot] else pair for slot, pair in _arrange(pairs, number, key.order_seed)]


def _deal(clips: list[str], count: int, number: int, seed: str) -> list[str]:
    """Hands go round a deck, which is shuffled again whenever all its clips were dealt equally often."""
    if count == len(clips):
        return list(clips)
    hands = len(clips) // math.gcd(len(clips), count)
    deck = Random(f"{seed}/{number // hands}").sample(clips, len(clips))
    return [deck[(number * count + place) % len(deck)] for place in range(count)]


def _arrange(items: Sequence[Item], number: int, seed: str) -> list[tuple[int, Item]]:
    """A row of a Williams square, as each item with the place that it came from.

    In each block of respondents, every item takes every place, and follows every other item, equally often.
    Each block has a new random square.
    """
    count = len(items)
    block, row = divmod(number, count * 2 if count % 2 else count)
    shuffled = Random(f"{seed}/square/{block}").sample(list(enumerate(items)), count)
    zigzag = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    order = [shuffled[(offset + row) % count] for offset in zigzag]
    return order[::-1] if row >= count else order
