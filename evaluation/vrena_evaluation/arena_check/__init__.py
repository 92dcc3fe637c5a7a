"""Checking a level before anything plays in it: its problems, a drawing, and a TOML file to start from."""
