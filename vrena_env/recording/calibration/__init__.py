"""Fitting an arena's physics constants to recordings."""
