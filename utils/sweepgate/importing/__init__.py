"""Turns other projects' benchmark files into ordinary configs and launch scripts."""
