"""Live matches between people and bots, and the live Turing test."""
