"""Round robins of fighters, and their ratings."""
