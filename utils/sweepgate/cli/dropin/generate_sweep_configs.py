"""Print matrix rows for configs, chosen by key or by filters."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from sweepgate.arguments import positive, workload
from sweepgate.cli.console import report
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project, catalog_of, load_document
from sweepgate.config.runners import Runners
from sweepgate.findings import COMMAND_LINE, Finding, each, usage_error
from sweepgate.plan.evals import WHICH_ROWS, eval_rows, mark_evals
from sweepgate.plan.generator import Request, generate, selected_keys
from sweepgate.plan.hazards import duplicate_jobs, github_limits
from sweepgate.plan.matrix import row


def parse_arguments(arguments: Sequence[str] | None = None) -> tuple[argparse.Namespace, Request]:
    parser = argparse.ArgumentParser(prog="generate_sweep_configs.py", description=__doc__)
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

    args = parser.parse_args(arguments)
    request = Request(**{f.name: value for f in fields(Request) if (value := getattr(args, f.name, None))})
    if args.no_evals and args.all_evals:
        raise usage_error("--all-evals cannot be combined with --no-evals", "Drop one.")
    if request.step_size == 1:
        raise usage_error("--step-size must be above 1")
    if request.max_conc and request.min_conc > request.max_conc:
        raise usage_error("--min-conc is above --max-conc", "Swap them.")
    return args, request


def run() -> int:
    args, request = parse_arguments()
    catalog = _catalog(args.config_files, args.runner_config)
    keys = selected_keys(request, catalog)
    report(catalog.admit(keys))
    rows = generate(request, catalog, keys)
    eval_only = args.evals_only or args.all_evals
    if not rows:
        report([_why_empty(request, catalog)])
    elif eval_only:
        rows = eval_rows(rows, everything=args.all_evals)
        report([] if rows else [COMMAND_LINE.warning("empty-plan", "no selected row gets an eval", WHICH_ROWS)])
    elif not args.no_evals:
        rows = mark_evals(rows, agentic=False)
    output = [row(part, eval_only=eval_only) for part in rows]
    if request.command == "runner-model-sweep":
        output = [fields | {"max-model-len": 2048, "exp-name": f"{fields['model-prefix']}_test"} for fields in output]
    report([*duplicate_jobs(rows), *github_limits({request.command: len(rows)}, output)])
    print(json.dumps(output))
    return 0


def _catalog(config_files: list[str] | None, runner_config: str | None) -> Catalog:
    project = Project.here()

    def located(name: str) -> Path:
        from_root = project.git.root / name
        return from_root if from_root.exists() and not Path(name).exists() else Path(name)

    runners = validate_document(Runners, load_document(located(runner_config))) if runner_config else project.runners
    if config_files:
        return catalog_of(each(load_document, map(located, dict.fromkeys(config_files))), runners)
    project.require_configs()
    return catalog_of(each(project.document, project.master_files), runners)


def _why_empty(request: Request, catalog: Catalog) -> Finding:
    """Name the filters without which something would be left, or else all of them."""
    defaults = Request(request.command)
    fixed = {"command", "config_keys"} | ({"runner_type"} if request.command == "runner-model-sweep" else set())
    given = [name for name, value in vars(request).items() if value != getattr(defaults, name) and name not in fixed]

    def blocks(name: str) -> bool:
        without = replace(request, **{name: getattr(defaults, name)})
        return bool(
            generate(without, catalog, [key for key in selected_keys(without, catalog) if key in catalog.configs])
        )

    def typed(name: str) -> str:
        value = getattr(request, name)
        words = value if isinstance(value, list) else [] if value is True else [value]
        return " ".join([f"--{name.replace('_', '-')}", *map(str, words)])

    culprits = ", ".join(f"`{typed(name)}`" for name in list(filter(blocks, given)) or given)
    message = f"no row is left after {culprits}" if culprits else "the selected configs have no such rows"
    return COMMAND_LINE.warning("empty-plan", message, "`sweepgate plan '*'` shows what there is.")
