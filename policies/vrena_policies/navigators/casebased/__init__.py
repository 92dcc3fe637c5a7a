"""The lookup navigator, rebuilt as case-based reasoning."""
