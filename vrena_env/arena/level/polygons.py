"""Cutting polygons into triangles. A floor in the shape of an L must not gain its missing corner."""

import numpy as np

MOST_CORNERS = 1000


def triangulate(polygons: np.ndarray) -> np.ndarray:
    """Cut polygons of shape (polygons, corners, 3) into triangles.

    It returns the corner numbers of each triangle, as (polygons, corners − 2, 3). A polygon is cut as a fan
    around its first corner, unless that fan would fold over itself.
    """
    count = polygons.shape[1]
    fan = [(0, corner, corner + 1) for corner in range(1, count - 1)]
    cuts = np.tile(fan, (len(polygons), 1, 1))
    if count == 3:
        return cuts
    spokes = polygons - polygons[:, :1]
    areas = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = areas.sum(axis=1)
    folded = np.einsum("ptx,px->pt", areas, normals).min(axis=1) < 0
    for index in np.flatnonzero(folded):
        axis = int(np.abs(normals[index]).argmax())
        flat = spokes[index][:, [(axis + 1) % 3, (axis + 2) % 3]]
        flat[:, 0] *= np.sign(normals[index, axis])  # The outline then runs anticlockwise.
        cuts[index] = _clip_ears(flat)
    return cuts


def _clip_ears(points: np.ndarray) -> list[list[int]]:
    """Cut a flat, anticlockwise outline by ear clipping, after Meisters, "Polygons Have Ears"."""
    left = list(range(len(points)))
    cuts = []
    at = 0
    misses = 0
    while len(left) > 3:
        ear = [left[(at + step) % len(left)] for step in (-1, 0, 1)]
        # An outline that crosses itself can run out of ears, and then any cut is as good as another.
        if misses >= len(left) or _is_ear(points[ear], points[left]):
            cuts.append(ear)
            left.remove(ear[1])
            if misses < len(left):
                misses = 0
        else:
            at += 1
            misses += 1
    return [*cuts, left]


def _is_ear(corners: np.ndarray, points: np.ndarray) -> bool:
    """Whether three corners turn left, and their triangle holds none of the other points."""
    edges = corners[[1, 2, 0]] - corners
    if edges[0, 0] * edges[1, 1] < edges[0, 1] * edges[1, 0]:
        return False
    offsets = points[:, None] - corners
    inside = (edges[:, 0] * offsets[..., 1] >= edges[:, 1] * offsets[..., 0]).all(axis=1)
    is_other = offsets.any(axis=2).all(axis=1)
    return not (inside & is_other).any()
