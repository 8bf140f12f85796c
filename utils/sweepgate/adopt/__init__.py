"""`sweepgate init`: sets a repository up."""
