"""Solo runs, in which each player has a world of their own."""
