"""Serving a study to respondents, and its results to the researcher."""
