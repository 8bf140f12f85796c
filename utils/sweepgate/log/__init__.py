"""Writes and maintains the changelog, leaving older bytes alone."""
