"""An arena, or a run as an animated scene, for Blender, game engines and viewers."""

from vrena_env.formats.gltf_export.export import export_gltf

__all__ = ["export_gltf"]
