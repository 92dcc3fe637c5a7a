"""Runs in Blender: imports a run, reports where everything is in each frame, and exports the scene again."""

import json
import sys
from pathlib import Path

import bpy
import numpy as np

np.bool = bool  # Debian 12 pairs Blender 3.4's importer with a NumPy that has dropped this name.
source, report, back = sys.argv[-3:]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene, objects = bpy.context.scene, bpy.data.objects
scene.render.fps = 50
bpy.ops.import_scene.gltf(filepath=source)

matrices = {part.name: [] for part in objects["player"].children}
for frame in range(round(objects["body"].animation_data.action.frame_range[1]) + 1):
    bpy.context.scene.frame_set(frame)
    for name, frames in matrices.items():
        frames.append([list(row) for row in objects[name].matrix_world])
level = objects["surfaces"]
corners = [list(level.matrix_world @ vertex.co) for vertex in level.data.vertices]
triangles = [[corners[index] for index in face.vertices] for face in level.data.polygons]
Path(report).write_text(
    json.dumps({"source": objects["player"]["source"], "matrices": matrices, "triangles": triangles})
)
bpy.ops.export_scene.gltf(filepath=back, export_extras=True, export_animations=False)
