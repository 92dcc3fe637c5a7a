"""Navigators that learn from reward: `ppo`, `qlearning` and `sarsa`."""
