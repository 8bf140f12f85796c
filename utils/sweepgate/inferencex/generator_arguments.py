"""The arguments of InferenceX's `generate_sweep_configs.py`."""

import argparse
from dataclasses import fields

from sweepgate.base.arguments import positive
from sweepgate.base.findings import usage_error
from sweepgate.config.master import SCENARIOS
from sweepgate.selection.arguments import workload
from sweepgate.selection.generator import FULL_SWEEP, HEALTH_CHECK, TEST_CONFIG, Request

GENERATOR_COMMANDS = (FULL_SWEEP, TEST_CONFIG, HEALTH_CHECK)


def generator_parser(kind: type[argparse.ArgumentParser] = argparse.ArgumentParser) -> argparse.ArgumentParser:
    """`kind` is the parser's class, for a caller that must not exit on bad arguments."""
    parser = kind(
        prog="generate_sweep_configs.py",
        description="Print matrix rows for configs, by key or by filters.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    _add_full_sweep(commands.add_parser(FULL_SWEEP, help="every config that passes the filters"))
    _add_test_config(commands.add_parser(TEST_CONFIG, help="the named configs"))
    _add_health_check(commands.add_parser(HEALTH_CHECK, help="one small job per config on each node of a label"))
    return parser


def request_from(args: argparse.Namespace) -> Request:
    """Raises InputError for options that contradict each other."""
    # Each command has only some of the options, and one that is not given keeps the request's default.
    given = {}
    for option in fields(Request):
        value = vars(args).get(option.name)
        if value:
            given[option.name] = value
    request = Request(**given)

    if args.no_evals and args.all_evals:
        raise usage_error("--all-evals cannot be combined with --no-evals", "Drop one.")
    if request.step_size == 1:
        raise usage_error("--step-size must be above 1")
    if request.max_conc and request.min_conc > request.max_conc:
        raise usage_error("--min-conc is above --max-conc", "Swap them.")
    return request


def _add_full_sweep(command: argparse.ArgumentParser) -> None:
    _add_common_options(command)
    _add_config_filters(command)
    _add_seq_lens(command)
    command.add_argument("--runner-type", nargs="+")
    command.add_argument("--step-size", type=positive, help="the factor between a range's concurrencies (default: 2)")
    for bound in ("--min-conc", "--max-conc", "--max-tp", "--max-ep"):
        command.add_argument(bound, type=positive, metavar="N")


def _add_test_config(command: argparse.ArgumentParser) -> None:
    _add_common_options(command)
    _add_seq_lens(command)
    command.add_argument("--config-keys", nargs="+", required=True, metavar="KEY", help="may hold * and ?")
    command.add_argument("--conc", nargs="+", type=positive, help="keep only these concurrencies")


def _add_health_check(command: argparse.ArgumentParser) -> None:
    _add_common_options(command)
    _add_config_filters(command)
    command.add_argument("--runner-type", nargs=1, required=True)
    command.add_argument("--conc", nargs=1, type=positive, help="default: the entry's lowest")


def _add_common_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--config-files", nargs="+", metavar="FILE", help="default: the repository's")
    command.add_argument("--runner-config", metavar="FILE", help="default: the repository's")
    evals = command.add_mutually_exclusive_group()
    evals.add_argument("--no-evals", action="store_true", help="mark no row for an eval")
    evals.add_argument("--evals-only", action="store_true", help="only the rows marked for an eval")
    command.add_argument("--all-evals", action="store_true", help="evals only, of every 8k1k and agentic row")
    command.add_argument("--scenario-type", nargs="+", choices=SCENARIOS)
    command.add_argument("--runner-node-filter", metavar="TEXT", help="one row per node whose name holds TEXT")


def _add_config_filters(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model-prefix", nargs="+", help="the start of a config key")
    command.add_argument("--precision", nargs="+")
    command.add_argument("--framework", nargs="+")
    command.add_argument("--single-node", action="store_true")
    command.add_argument("--multi-node", action="store_true")


def _add_seq_lens(command: argparse.ArgumentParser) -> None:
    command.add_argument("--seq-lens", nargs="+", type=workload, help="such as 8k1k or 4096_512")
