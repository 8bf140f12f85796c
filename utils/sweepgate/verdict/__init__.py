"""Baselines, noise, intervals and the verdict. Does no I/O."""
