"""Several runs with a question: A against B, and the first bad change."""
