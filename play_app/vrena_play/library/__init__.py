"""What the menu offers besides playing: runs and policies to watch, the coverage map, and refining."""
