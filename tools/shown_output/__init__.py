"""Runs the commands in the `console` blocks of the docs, and fills in what they print."""
