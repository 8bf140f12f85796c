"""Reads users' files into validated models, from a commit or the work tree."""
