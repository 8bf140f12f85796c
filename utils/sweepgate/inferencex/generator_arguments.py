"""The arguments of InferenceX's `generate_sweep_configs.py`."""

import argparse
from dataclasses import fields

from sweepgate.base.arguments import positive
from sweepgate.base.findings import usage_error
from sweepgate.config.master import SCENARIOS
from sweepgate.selection.arguments import workload
from sweepgate.selection.generator import Request

GENERATOR_COMMANDS = ("full-sweep", "test-config", "runner-model-sweep")


def generator_parser(kind: type[argparse.ArgumentParser] = argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser = kind(prog="generate_sweep_configs.py", description="Print matrix rows for configs, by key or by filters.")
    commands = parser.add_subparsers(dest="command", required=True)
    full = commands.add_parser("full-sweep", help="every config that passes the filters")
    test = commands.add_parser("test-config", help="the named configs")
    health = commands.add_parser("runner-model-sweep", help="one small job per config on each node of a label")
    for command in (full, test, health):
        command.add_argument("--config-files", nargs="+", metavar="FILE", help="default: the repository's")
        command.add_argument("--runner-config", metavar="FILE", help="default: the repository's")
        evals = command.add_mutually_exclusive_group()
        evals.add_argument("--no-evals", action="store_true", help="mark no row for an eval")
        evals.add_argument("--evals-only", action="store_true", help="only the rows marked for an eval")
        command.add_argument("--all-evals", action="store_true", help="evals only, of every 8k1k and agentic row")
        command.add_argument("--scenario-type", nargs="+", choices=SCENARIOS)
        command.add_argument("--runner-node-filter", metavar="TEXT", help="one row per node whose name holds TEXT")
    for command in (full, health):
        command.add_argument("--model-prefix", nargs="+", help="the start of a config key")
        command.add_argument("--precision", nargs="+")
        command.add_argument("--framework", nargs="+")
        command.add_argument("--single-node", action="store_true")
        command.add_argument("--multi-node", action="store_true")
    for command in (full, test):
        command.add_argument("--seq-lens", nargs="+", type=workload, help="such as 8k1k or 4096_512")
    full.add_argument("--runner-type", nargs="+")
    full.add_argument("--step-size", type=positive, help="the factor between a range's concurrencies (default: 2)")
    for bound in ("--min-conc", "--max-conc", "--max-tp", "--max-ep"):
        full.add_argument(bound, type=positive, metavar="N")
    test.add_argument("--config-keys", nargs="+", required=True, metavar="KEY", help="may hold * and ?")
    test.add_argument("--conc", nargs="+", type=positive, help="keep only these concurrencies")
    health.add_argument("--runner-type", nargs=1, required=True)
    health.add_argument("--conc", nargs=1, type=positive, help="default: the entry's lowest")
    return parser


def request_from(args: argparse.Namespace) -> Request:
    request = Request(**{f.name: value for f in fields(Request) if (value := getattr(args, f.name, None))})
    if args.no_evals and args.all_evals:
        raise usage_error("--all-evals cannot be combined with --no-evals", "Drop one.")
    if request.step_size == 1:
        raise usage_error("--step-size must be above 1")
    if request.max_conc and request.min_conc > request.max_conc:
        raise usage_error("--min-conc is above --max-conc", "Swap them.")
    return request
