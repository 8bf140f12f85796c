#!/usr/bin/env python3
"""Print the job matrices for the changelog entries that a change adds. See --help."""

from sweepgate.cli.dropin import main

if __name__ == "__main__":
    raise SystemExit(main("process_changelog"))
