"""Reading a study that ran elsewhere: a table of answers, and a key to its clips."""
