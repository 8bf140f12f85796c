"""Finds mistakes before a GPU is held."""
