"""Which of a log's columns holds what, from the names that games and trackers commonly use."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from vrena_env.storage.errors import InputError

SIDES = "left", "right"
PARTS = "head", "left_hand", "right_hand"
ANGLES = "yaw", "pitch", "roll"

# An earlier name wins over a later one.
_PLAIN = {
    "time": "time t timestamp seconds secs elapsed elapsedtime timeelapsed gametime simtime "
    "realtime ts datetime",
    "tick": "tick frame step ticks framecount framenumber frameindex frameid timestep",
    "player": "player playerid playername participant participantid user userid subject agent agentid "
    "steamid entity entityid actor name",
    "episode": "recording episode episodeid run runid trial round life session sessionid match matchid",
    "source": "source",
    "arena": "arena",
    "dead": "dead isdead",
    "alive": "alive isalive",
    "grounded": "grounded isgrounded onground isonground onfloor isonfloor",
}
FIELDS = (
    *_PLAIN,
    *(f"{vector}_{axis}" for vector in ("position", "velocity") for axis in "xyz"),
    *(f"{part}_{kind}_{axis}" for part in PARTS for kind in ("position", "euler") for axis in "xyz"),
    *(f"{part}_rotation_{axis}" for part in PARTS for axis in "xyzw"),
    *(f"{part}_{angle}" for part in PARTS for angle in ANGLES),
    *(f"{side}_{vector}_{axis}" for side in SIDES for vector in ("aim", "anchor") for axis in "xyz"),
    *(f"{side}_{switch}" for side in SIDES for switch in ("button", "hooked")),
)
_HAND = "(?:hand|touch|controller|grip|hook|grapple)"
_OWNERS = {
    "head": "head|headset|hmd|camera|cam|view|look|eyes?|centereye(?:anchor)?",
    "left": f"left{_HAND}?|l{_HAND}|{_HAND}l(?:eft)?",
    "right": f"right{_HAND}?|r{_HAND}|{_HAND}r(?:ight)?",
}
_KINDS = {
    "position": "position|pos|location|loc|origin|translation|coords?|p",
    "rotation": "rotation|rot|orientation|ori|quaternion|quat|q|r",
    "euler": "euler(?:angles?)?|angles?|ang|rotationeuler|rotationdegrees",
    "velocity": "(?:linear)?(?:velocity|vel)|v",
    "aim": "aim",
    "anchor": "(?:hook|grapple)?anchor|(?:hook|grapple)point",
}
_FILLER = "(?:player|body|root|agent|character|actor|pawn|world|global|transform|pose|state|data)*"
_NAME = re.compile(
    f"{_FILLER}(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _OWNERS.items())})?{_FILLER}"
    f"(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _KINDS.items())})?"
    "(?P<end>[xyzw]|yaw|pitch|roll|button|hooked)"
)
_UNITS = {
    "s": "s sec secs seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us usec μs micros microseconds",
    "ns": "ns nanos nanoseconds",
    "degrees": "deg degrees °",
    "radians": "rad radians",
    "m": "m metres meters",
    "cm": "cm",
    "mm": "mm",
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def split_unit(name: str) -> tuple[str, str | None]:
    """`Time (ms)`, `time_ms` and `timeMs` all give `time` and `ms`."""
    name = name[:200]
    bracket = re.fullmatch(r"(.+?)[(\[](.*)[)\]]\s*", name)
    if bracket and plain(bracket[2]) not in ("x", "y", "z", "w"):
        return plain(bracket[1]), _UNIT_OF.get(bracket[2].strip().casefold())
    ending = re.fullmatch(r"(.+)(?:[\W_]|(?<=[a-z])(?=[A-Z]))(\w+?)", name)
    ending = ending or re.fullmatch(r"(?i)(time(?:stamp)?)(\w+)", name)
    if ending and ending[2].casefold() in _UNIT_OF:
        return plain(ending[1]), _UNIT_OF[ending[2].casefold()]
    return plain(name), None


@lru_cache(maxsize=4096)
def recognise(name: str) -> tuple[str, int] | None:
    """The field that a column's name stands for, and its rank among the names for that field."""
    word = split_unit(name)[0]
    for field, words in _PLAIN.items():
        if word in words.split():
            return field, words.split().index(word)
    match = _NAME.fullmatch(word) or _NAME.fullmatch(word[1:] + word[:1])  # as in x_pos
    if not match:
        return None
    owner = next((owner for owner in _OWNERS if match[owner]), None)
    kind, end = next((kind for kind in _KINDS if match[kind]), None), match["end"]
    part = f"{owner}_hand" if owner in SIDES else owner
    if end in ANGLES:
        field = f"{part or 'head'}_{end}"
    elif end in ("button", "hooked"):
        field = f"{owner or 'right'}_{end}"
    elif kind in ("aim", "anchor"):
        field = f"{owner or 'right'}_{kind}_{end}"
    elif kind in ("rotation", "euler"):
        field = f"{part or 'head'}_{kind}_{end}"
    elif kind or not re.search("look|view", word):  # look_x is a direction or a stick, and no place
        field = f"{part}_{kind or 'position'}_{end}" if part else f"{kind or 'position'}_{end}"
    else:
        return None
    return (field, 0 if owner else 1) if field in FIELDS else None


def match_columns(names: Sequence[str], mapping: Mapping[str, str], where: str) -> dict[str, int]:
    """The index of each field's column. `mapping` settles what the names do not."""
    given = {_field(field): name.strip() for field, name in mapping.items()}
    chosen = {field: _index(names, name, where) for field, name in given.items() if name}
    ranked: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, name in enumerate(names):
        if index not in chosen.values() and (found := recognise(name)) and found[0] not in given:
            ranked[found[0]].append((found[1], index))
    _prefer_the_head(ranked, chosen)
    for field, candidates in ranked.items():
        (rank, index), *others = sorted(candidates)
        if others and others[0][0] == rank:
            raise InputError(
                f"{where}: both {names[index]!r} and {names[others[0][1]]!r} could be {field}. "
                f"Choose one with --column {field}=NAME, or rename the other."
            )
        chosen[field] = index
    return chosen


def _prefer_the_head(ranked: dict[str, list[tuple[int, int]]], chosen: dict[str, int]) -> None:
    """The body's rotation stands in for the head's only where the head has none. They must not be mixed."""
    turning = ("head_rotation", "head_euler", "head_yaw")
    of_head = [field for field in ranked if field.startswith(turning) and min(ranked[field])[0] == 0]
    mapped = any(field.startswith(turning) for field in chosen)
    for field in [field for field in ranked if field.startswith(turning[:2])]:
        if (of_head or mapped) and field not in of_head:
            ranked.pop(field, None)


def _field(name: str) -> str:
    for field in FIELDS:
        if plain(field) == plain(name):
            return field
    if found := recognise(name):
        return found[0]
    close = difflib.get_close_matches(name.lower(), FIELDS, n=3, cutoff=0.3) or FIELDS[:3]
    raise InputError(f"--column {name}=…: there is no such field. The nearest are: {', '.join(close)}.")


def _index(names: Sequence[str], wanted: str, where: str) -> int:
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if plain(name) == plain(wanted)]
    if len(found) != 1:
        problem = "several columns are" if found else "no column is"
        raise InputError(f"{where}: {problem} called {wanted!r}. The columns are: {listed(names)}.")
    return found[0]


def listed(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:40]) + ", …" * (len(names) > 40)
