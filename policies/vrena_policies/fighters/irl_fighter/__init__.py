"""Tastan and Sukthankar's bot."""
