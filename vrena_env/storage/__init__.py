"""Errors, progress, and reading and writing files so that nothing is lost."""
