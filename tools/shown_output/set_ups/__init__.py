"""A module for each page that needs more than its own files: `first_model.py` prepares `docs/first-model.md`."""
