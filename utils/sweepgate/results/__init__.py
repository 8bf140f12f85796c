"""Records, run folders, history, statistics and reports."""
