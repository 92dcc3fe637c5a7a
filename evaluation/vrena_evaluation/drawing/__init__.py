"""Pictures over an arena's map."""
