"""From recordings and videos to a blind study folder."""
