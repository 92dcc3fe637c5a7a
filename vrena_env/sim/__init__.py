"""How players move, whatever the game and whatever the engine."""
