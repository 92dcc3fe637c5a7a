"""Travel by two grappling hooks."""
