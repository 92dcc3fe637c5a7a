"""Turning any game's trajectory logs into recordings."""
