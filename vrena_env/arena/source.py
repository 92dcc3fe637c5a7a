"""An arena's files, a level and a TOML file or either alone, and the arena that they make together."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vrena_env.arena.arena import Arena
from vrena_env.arena.arena_file import VERSION, ArenaFile, ArenaSettings, read_spec, version_in
from vrena_env.arena.level.folder import file_beside
from vrena_env.arena.physics import Physics
from vrena_env.arena.sectors import FARTHEST_M
from vrena_env.storage.documents import check_version, validate
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import is_file

if TYPE_CHECKING:
    from vrena_env.arena.level.contents import Level

LEVEL_SUFFIXES = (".glb", ".gltf", ".obj")


@dataclass(frozen=True, eq=False)
class ArenaSource:
    path: Path
    """The file that the user named."""
    toml: Path | None
    spec: ArenaFile
    level: "Level | None"

    def arena(self) -> Arena:
        """Where both files speak, the TOML file wins: for each kind of marker, and for each constant."""
        spec, level = self.spec, self.level
        triangles, colours = spec.surfaces()
        if level:
            triangles, colours = np.vstack([level.triangles, triangles]), np.vstack([level.colours, colours])
        if not len(triangles):
            mend = (
                "Export it with its meshes, and see that `ignore` and `solid` leave some"
                if level
                else 'Name its level (level = "my_level.glb"), or add a [[box]] or a [[panel]]'
            )
            raise InputError(f"{self.path}: the arena has no surfaces. {mend}.")
        if not (np.abs(triangles) < FARTHEST_M).all():
            raise InputError(f"{self.toml}: a box or a panel is over 1,000 km away. Give it in metres.")
        stored = self._stored_settings()
        return Arena(
            name=spec.name or (level.path if level else self.path).stem,
            triangles=triangles,
            colours=colours,
            sectors=(spec if "sectors" in spec.model_fields_set else stored).sectors.around(
                triangles, self.path
            ),
            physics=self._physics(stored.physics),
            spawns=self._markers("spawn"),
            flags=self._markers("flag"),
            pickups=self._markers("pickup"),
            zones=self._markers("zone"),
            file=self.path,
            teleporters=(spec if "teleporter" in spec.model_fields_set else stored).teleporter,
            pads=(spec if "pad" in spec.model_fields_set else stored).pad,
            lifts=(spec if "lift" in spec.model_fields_set else stored).lift,
        )

    def _physics(self, stored: Physics) -> Physics:
        """The level's constants under the TOML file's. A file that names the way of travel starts afresh."""
        given = self.spec.physics
        if "travel" in given.model_fields_set and "walk" in (given.travel, stored.travel):
            return given
        return validate(Physics, stored.model_dump() | given.model_dump(exclude_unset=True), self.path)

    def _markers(self, kind: str) -> tuple[Any, ...]:
        if self.level and kind not in self.spec.model_fields_set:
            return tuple(self.level.markers[kind])
        return getattr(self.spec, kind)

    def _stored_settings(self) -> ArenaSettings:
        if not self.level or self.level.settings is None:
            return ArenaSettings()
        place = f"{self.level.path}, in the scene's property vrena"
        check_version(version_in(self.level.settings), VERSION, place)
        stored = validate(ArenaSettings, self.level.settings, place)
        is_moved = (self.spec.scale, self.spec.up) != (1, "y")  # The stored grid would then lie elsewhere.
        return ArenaSettings(physics=stored.physics) if is_moved else stored


def read_source(path: Path) -> ArenaSource:
    """From a level, with the TOML file beside it if there is one, or from a TOML file."""
    if path.suffix.lower() == ".toml":
        spec = read_spec(path)
        return with_level(path, path, spec, _level_of(path, spec))
    if path.suffix.lower() not in LEVEL_SUFFIXES:
        packed = path.suffix.lower() in (".gz", ".zip", ".xz", ".bz2", ".zst", ".7z")
        mend = f"Undo its {path.suffix} compression" if packed else "Export the level as glTF 2.0 (.glb)"
        raise InputError(f"{path}: an arena is a .glb, .gltf, .obj or .toml file. {mend}.")
    found = _beside(path, [f"{path.name}.toml", f"{path.stem}.toml"])
    if not found:
        return with_level(path, None, ArenaFile(), path)
    toml = file_beside(path, found[0].name)
    spec = read_spec(toml)
    if spec.level and Path(spec.level.replace("\\", "/")).name.lower() != path.name.lower():
        raise InputError(
            f"{toml}, at level: it names {spec.level[:120]!r}, but lies beside {path.name}. "
            "Mend or remove that line, or give the TOML file as the arena."
        )
    return with_level(path, toml, spec, path)


def with_level(path: Path, toml: Path | None, spec: ArenaFile, level: Path | None) -> ArenaSource:
    if level is None:
        return ArenaSource(path, toml, spec, None)
    from vrena_env.arena.level.contents import read_level  # Arenas without a level need none of it.

    only_suffixed = spec.solid == "suffixed"
    with np.errstate(all="ignore"):  # What overflows is refused by name, once it is known to count.
        contents = read_level(
            level, scale=spec.scale, up=spec.up, only_suffixed=only_suffixed, ignore=spec.ignore
        )
    return ArenaSource(path, toml, spec, contents)


def _level_of(toml: Path, spec: ArenaFile) -> Path | None:
    if spec.level is None:
        names = [toml.stem + suffix for suffix in ("", *LEVEL_SUFFIXES)]
        found = [path for path in _beside(toml, names) if path.suffix.lower() in LEVEL_SUFFIXES]
        if spec.box or spec.panel or not found:
            return None
        if len(found) > 1:
            choices = " and ".join(path.name for path in found)
            raise InputError(f'{toml}: {choices} lie beside it. Choose one: level = "{found[0].name}".')
        return found[0]
    reference, place = spec.level.replace("\\", "/"), f"{toml}, at level: {spec.level[:120]!r}"
    if "://" in reference or reference.startswith("//"):
        raise InputError(f"{place} is a URL, which is never read. Download the level, and give its path.")
    level = toml.parent / reference
    if level.suffix.lower() not in LEVEL_SUFFIXES:
        raise InputError(f"{place} is not a .glb, .gltf or .obj file. Export the level as one.")
    if not is_file(level):
        raise InputError(f"{place} is missing. Give the level's path from the folder of the TOML file.")
    return level


def _beside(path: Path, names: list[str]) -> list[Path]:
    """Those of the names that files in the same folder have, in any letter case."""
    files = sorted(path.parent.iterdir())
    return [file for name in names for file in files if file.name.lower() == name.lower() and file.is_file()]
