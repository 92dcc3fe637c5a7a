"""What players do: each game's rules and environments, and the recorder that they share."""
