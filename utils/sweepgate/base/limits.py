"""Bounds on input, each far above real use. docs/configs.md states them."""

FILE_BYTES = 16 * 2**20
NESTING = 40
ALIAS_VALUES = 250_000
CONCURRENCY = 1_000_000
TOKENS = 100_000_000
POINTS = 100_000

# GitHub's own limits.
MATRIX_JOBS = 256
OUTPUT_BYTES = 2**20
COMMENT_CHARACTERS = 65_536
SUMMARY_BYTES = 2**20
