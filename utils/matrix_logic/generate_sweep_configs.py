#!/usr/bin/env python3
"""Print matrix rows for configs, chosen by key or by filters. See --help."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sweepgate.cli.dropin import main

if __name__ == "__main__":
    raise SystemExit(main("generate_sweep_configs"))
