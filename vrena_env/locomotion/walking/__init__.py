"""Travel on foot: moving, jumping and looking."""
