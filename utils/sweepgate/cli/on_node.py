"""What a scheduler starts on a compute node, as `python -m ... FILE`. It runs the first job of that `RunSpec`."""

import signal
import sys
from pathlib import Path

from sweepgate.base.progress import Progress
from sweepgate.cli.console import exit_code, say
from sweepgate.config.stored import read_stored
from sweepgate.run.context import Context, RunSpec
from sweepgate.run.sweep import run_in_allocation


class _LogProgress(Progress):
    """Writes events to the batch job's log, from where the scheduler passes them on to the user."""

    def event(self, text: str) -> None:
        say(text)


def _run() -> int:
    spec = read_stored(RunSpec, Path(sys.argv[1]))
    context = Context(spec, _LogProgress())
    run_in_allocation(context, spec.plan.jobs[0])
    return 0


if __name__ == "__main__":
    # Being cancelled takes the same way out as Ctrl-C, through every clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    raise SystemExit(exit_code(_run))
