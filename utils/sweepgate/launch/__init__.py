"""Finds a point's launch script, gives it its variables, and records what it would do."""
