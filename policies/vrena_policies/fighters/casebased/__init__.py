"""The case-based bot, in matches."""
