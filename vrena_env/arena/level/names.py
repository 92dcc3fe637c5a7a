"""What a node's name and custom properties say that it is."""

import re
from dataclasses import dataclass, field
from typing import Any

from vrena_env.storage.documents import fold
from vrena_env.storage.errors import InputError

# Godot's import hints. Blender puts its duplicate number after them.
_HINTS = "convcolonly|convcol|colonly|col|noimp|navmesh|occonly|rigid"
_SUFFIX = re.compile(rf"[-_]({_HINTS})(?=[\d\s._]*$)|\$({_HINTS})(?![a-z])", re.IGNORECASE)
COLLIDING = ("col", "colonly", "convcol", "convcolonly", "rigid")
_ROLES = {
    **dict.fromkeys(["spawn", "playerstart", "playerdeathmatch"], "spawn"),
    **dict.fromkeys(["flag", "goal"], "flag"),
    **dict.fromkeys(["camerazone", "zone"], "zone"),
    "pickup": "pickup",
}
_TEAMS = ("blue", "red")
_KINDS = ("health", "pistol", "railgun", "plasma", "rocket")
_FILLERS = ("point", "player", "info", "team", "marker", "vrena")
_WORD = re.compile("|".join([*_ROLES, *_TEAMS, *_KINDS, *_FILLERS]))
_ROLE_KEYS = ("vrena", "marker", "type", "classname")
_DETAILS = {
    "spawn": {"team": "team", "spreadm": "spread_m", "spread": "spread_m"},
    "flag": {"team": "team"},
    "pickup": {"kind": "kind"},
    "zone": {"name": "name"},
}


@dataclass(frozen=True)
class Role:
    kind: str
    """spawn, flag, pickup or zone; `solid` for a mesh that is no marker; `ignore` for what is left out."""
    details: dict[str, Any] = field(default_factory=dict)


def godot_suffix(name: str) -> str | None:
    match = _SUFFIX.search(name[-200:])
    return (match[1] or match[2]).lower() if match else None


def resembles_marker(name: str) -> bool:
    return any(word in name.lower() for word in ("spawn", "flag", "pickup"))


def role_of(name: str, properties: dict[str, Any], has_mesh: bool, label: str) -> Role:
    """Properties decide before names do. `has_mesh` counts the meshes of the node's children too."""
    values = {fold(key): value for key, value in properties.items()}
    suffix, named = godot_suffix(name), _read_name(name, has_mesh)
    if suffix in ("noimp", "navmesh", "occonly"):
        return Role("ignore")
    role = _stated(values, label) or (None if suffix in COLLIDING else named) or Role("solid")
    if role.kind not in _DETAILS:
        return role
    given = {detail: values[key] for key, detail in _DETAILS[role.kind].items() if key in values}
    return Role(role.kind, _details_in(role.kind, name) | role.details | given)


def _stated(values: dict[str, Any], label: str) -> Role | None:
    own = values.get("vrena")
    if own is not None and fold(str(own)) in ("ignore", "solid"):
        return Role(fold(own))
    for key in _ROLE_KEYS:
        text = values.get(key)
        # Games use `type` for their own ends, so only our own key may say a bare "zone".
        if isinstance(text, str) and (role := _read_name(text, has_mesh=key != "vrena")):
            return role
    if own is not None:
        raise InputError(
            f"{label}: the property vrena is {str(own)[:40]!r}. "
            "Make it spawn, flag, pickup, zone, solid or ignore."
        )
    for kind in "spawn", "flag", "pickup":
        text = str(values.get(kind)).lower()
        if text in ("true", "1", "1.0", *_TEAMS, *_KINDS):
            return Role(kind, _details_in(kind, text))
    return None


def _read_name(name: str, has_mesh: bool) -> Role | None:
    """`SpawnPoint_blue.002` is a marker, and so is an empty `Spawn_north`. A mesh `Spawn_room` is not."""
    if fold(name).startswith("camerazone"):
        return Role("zone")
    words, others = _words(name)
    roles = {_ROLES[word] for word in words if word in _ROLES}
    if "zone" in roles:  # A `spawn_zone` is a spawn, and a mesh that is called a zone is a room.
        roles = roles - {"zone"} or (set() if has_mesh else roles)
        others = others or has_mesh
    if len(roles) != 1 or (others and has_mesh):
        return None
    kind = roles.pop()
    return Role(kind, _details_in(kind, name))


def _words(name: str) -> tuple[list[str], bool]:
    """The words of ours in a name, and whether it has others."""
    text = re.sub(r"(?<=player)[\W_]+(?=start|deathmatch)", "", name.lower())
    chunks = re.findall(r"[^\W\d_]+", text)
    ours = [chunk for chunk in chunks if not _WORD.sub("", chunk)]
    return [word for chunk in ours for word in _WORD.findall(chunk)], len(ours) < len(chunks)


def _details_in(kind: str, name: str) -> dict[str, Any]:
    if kind == "zone":
        return {}
    key, choices = ("kind", _KINDS) if kind == "pickup" else ("team", _TEAMS)
    return next(({key: word} for word in _words(name)[0] if word in choices), {})
