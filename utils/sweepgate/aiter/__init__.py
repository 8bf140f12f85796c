"""aiter's tuned-kernel tables, read as plain files. Nothing here imports aiter."""
