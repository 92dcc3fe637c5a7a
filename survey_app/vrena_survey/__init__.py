"""Studies: building, hosting and tallying them."""
