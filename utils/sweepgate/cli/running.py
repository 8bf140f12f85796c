"""The options of every command that starts servers."""

import argparse
from typing import get_args

from sweepgate.base.arguments import seconds
from sweepgate.config.runners import BackendName
from sweepgate.run.context import RunOptions


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=get_args(BackendName),
        help="what starts the scripts (default: as runners.yaml says)",
    )
    parser.add_argument(
        "--fresh-server",
        action="store_true",
        help="start a server for every point",
    )
    parser.add_argument(
        "--start-timeout",
        type=seconds,
        metavar="S",
        help="seconds to wait for a server (default: the settings')",
    )


def options_from(args: argparse.Namespace, *, resume: bool = False, parallel: int = 1) -> RunOptions:
    return RunOptions(
        backend=args.backend,
        fresh_server=args.fresh_server,
        start_timeout=args.start_timeout,
        resume=resume,
        parallel=parallel,
    )
