"""Turns configs and changelog entries into curves, jobs and matrix rows. Does no I/O."""
