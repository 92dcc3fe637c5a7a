"""Putting a study before respondents, and keeping their answers."""
