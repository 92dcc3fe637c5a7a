"""What is measured in one run, whoever played it: its skill, and the four giveaways."""
