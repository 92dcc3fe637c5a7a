"""The game in a browser or a headset."""
