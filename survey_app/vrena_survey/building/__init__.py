"""Building a blind study's folder from recordings and videos."""
