"""An arena is data: triangles, markers, a sector grid and physics constants."""
