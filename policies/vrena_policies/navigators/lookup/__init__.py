"""The thesis's tool: the refiner, its table, and the navigator."""
