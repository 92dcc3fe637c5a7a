"""Comparisons, the judge, videos and reports."""
