"""The options of every command that starts servers."""

import argparse
from typing import Any, get_args

from sweepgate.base.arguments import seconds
from sweepgate.config.runners import BackendName
from sweepgate.run.context import RunOptions


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--backend", choices=get_args(BackendName), help="what starts the scripts (default: as runners.yaml says)")
    add("--fresh-server", action="store_true", help="start a server for every point")
    add("--start-timeout", type=seconds, metavar="S", help="seconds to wait for a server (default: the settings')")


def options_from(args: argparse.Namespace, **more: Any) -> RunOptions:
    return RunOptions(backend=args.backend, fresh_server=args.fresh_server, start_timeout=args.start_timeout, **more)
