"""Writing an arena or a recording as a glTF file."""

from pathlib import Path

from vrena_env.arena.arena import Arena
from vrena_env.arena.loading import ArenaLike, builtin_arenas, load_arena
from vrena_env.arena.physics import Physics
from vrena_env.arena.source import LEVEL_SUFFIXES
from vrena_env.formats.gltf_export.arena_nodes import add_arena
from vrena_env.formats.gltf_export.builder import GltfBuilder
from vrena_env.formats.gltf_export.run_nodes import add_run
from vrena_env.recording.loading import arena_of, load_recording
from vrena_env.recording.recording import Recording
from vrena_env.storage.errors import InputError
from vrena_env.storage.files import PathLike, check_file, is_file, is_folder, writing_file


def export_gltf(
    arena_or_recording: ArenaLike | Recording,
    out: PathLike,
    *,
    arena: ArenaLike | None = None,
    force: bool = False,
) -> None:
    """Write one self-contained .glb or .gltf file, which also loads as an arena again.

    Args:
        arena_or_recording: An arena, or one run, which becomes an animation.
        out: The file to write. Its suffix chooses the binary or the text form.
        arena: The arena round a run. By default it is the one that the run names, if it names any.
        force: Whether to replace an existing file.
    """
    suffix = Path(out).suffix.lower()
    if suffix not in (".glb", ".gltf"):
        raise InputError(f"{out}: the name of a glTF file ends in .glb or .gltf. Choose such a name.")
    check_file(out, force=force)
    subject = _load(arena_or_recording)
    builder = GltfBuilder()
    if isinstance(subject, Arena):
        if arena is not None:
            raise InputError(f"{subject.label} is an arena itself. Give --arena only with a recording.")
        add_arena(builder, subject)
    else:
        physics = Physics()
        if arena is not None or subject.info.arena:
            played_in = arena_of([subject], arena)
            add_arena(builder, played_in)
            physics = played_in.physics
        add_run(builder, subject, subject.info.physics or physics)
    with writing_file(out, force=force) as draft:
        draft.write_bytes(builder.glb() if suffix == ".glb" else builder.gltf())


def _load(subject: ArenaLike | Recording) -> Arena | Recording:
    """Load an arena or a recording, whichever the name or the suffix says it is."""
    if isinstance(subject, Arena | Recording):
        return subject
    path = Path(subject)
    if not is_file(path) and str(subject).lower() in builtin_arenas():
        return load_arena(str(subject))
    is_level = path.suffix.lower() in (*LEVEL_SUFFIXES, ".toml") or not (path.suffix or is_folder(path))
    return load_arena(path) if is_level else load_recording(path)
