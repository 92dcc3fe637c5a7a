"""Arenas, physics, the Gymnasium environment and recordings."""
