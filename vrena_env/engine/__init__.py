"""The two physics engines, behind one narrow interface."""
