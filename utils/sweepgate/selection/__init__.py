"""The one way from a repository and a selection to a plan, and what a change affects."""
