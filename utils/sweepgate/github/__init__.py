"""GitHub Actions: events, the REST API, outputs and comments. Workflows only wire these together."""
