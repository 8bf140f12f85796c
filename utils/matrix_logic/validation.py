#!/usr/bin/env python3
"""Load master configs and runners as plain dicts. As a script, validate the repository's files."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sweepgate.cli.dropin import main
from sweepgate.cli.dropin.validation import load_config_files, load_runner_file

__all__ = ["load_config_files", "load_runner_file"]

if __name__ == "__main__":
    raise SystemExit(main("validation"))
