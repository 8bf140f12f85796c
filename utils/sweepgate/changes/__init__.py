"""What a change does to each config, judged by content."""
