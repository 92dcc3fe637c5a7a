"""Recordings: the type, its files, and making and replaying them."""
