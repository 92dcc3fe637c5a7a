"""How players travel, whatever the game and whatever the engine."""
