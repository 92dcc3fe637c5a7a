"""Levels from other tools: glTF and OBJ files, read as nodes, then sorted into surfaces and markers.

The readers are our own, because a level is more than its meshes: every node's name, properties and place
count, a fault must be named where it is, and no reference may be followed out of the level's folder.
"""
