"""Launch scripts, the life of a server, back ends and failure triage."""
