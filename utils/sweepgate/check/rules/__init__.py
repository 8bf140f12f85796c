"""One rule per file.

Each file has a function `findings(subject)`, and is named after its rule. A rule is also listed in `RULES` of
config/settings.py, and docs/checks.md gives its remedy.
"""
