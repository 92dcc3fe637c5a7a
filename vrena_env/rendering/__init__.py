"""The software renderer: it needs no GPU and no display."""
