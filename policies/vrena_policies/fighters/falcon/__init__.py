"""The bot of Makarov et al."""
