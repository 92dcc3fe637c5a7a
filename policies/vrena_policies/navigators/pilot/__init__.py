"""Synthetic players, so that everything runs before anyone has played."""
