"""Deathmatch and capture the flag."""
