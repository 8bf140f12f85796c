"""One rule per file. Each has `findings(subject)`; its name is the file's, and docs/checks.md has its remedy."""
