"""Reading the answers that another survey tool exported, with a key to their clips."""
