"""Reports on comparisons and tournaments: each is one HTML file that needs no script and no network."""
