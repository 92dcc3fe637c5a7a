"""Bots that travel through an arena on their own."""
