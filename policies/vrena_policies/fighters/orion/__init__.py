"""Buche, Even and Soler's ORION bot."""
