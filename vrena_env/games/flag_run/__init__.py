"""The task `Vrena/FlagRun-v0`."""
