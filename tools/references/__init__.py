"""The pages and schemas that `generate_references.py` writes, one module for each kind."""
