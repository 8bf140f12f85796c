"""Turns configs into curves, points and jobs. Does no I/O."""
