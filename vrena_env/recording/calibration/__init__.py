"""Fitting an arena's hook model and physics constants to recordings."""
