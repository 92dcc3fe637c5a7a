"""Navigators that learn from recordings by the methods of other papers: `bc`, `neuralgas` and `irl`."""
