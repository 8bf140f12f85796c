"""What a Slurm batch job runs: the first job of an order file."""

import signal
import sys
from pathlib import Path

from sweepgate.base.progress import Progress
from sweepgate.cli.console import exit_code, say
from sweepgate.config.stored import read_stored
from sweepgate.run.context import Context, Order
from sweepgate.run.sweep import run_here


class _Lines(Progress):
    def event(self, text: str) -> None:
        say(text)


def _run() -> int:
    order = read_stored(Order, Path(sys.argv[1]))
    run_here(Context(order, _Lines()), order.plan.jobs[0])
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    raise SystemExit(exit_code(_run))
