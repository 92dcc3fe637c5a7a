"""Comparing policies on shared seeds."""
