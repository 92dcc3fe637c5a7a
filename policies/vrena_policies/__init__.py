"""Policies: the interface, the built-in bots and their training."""
