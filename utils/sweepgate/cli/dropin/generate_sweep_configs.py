"""Print matrix rows for configs, chosen by key or by filters."""

import json
from dataclasses import replace
from pathlib import Path

from sweepgate.base.findings import COMMAND_LINE, Finding, each
from sweepgate.cli.console import report
from sweepgate.config.catalog import Catalog
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project, catalog_of, load_document
from sweepgate.config.runners import Runners
from sweepgate.inferencex.generator_arguments import generator_parser, request_from
from sweepgate.inferencex.matrix import row
from sweepgate.plan.evals import WHICH_ROWS, eval_rows, mark_evals
from sweepgate.selection.generator import Request, generate, selected_keys
from sweepgate.selection.hazards import duplicate_jobs, github_limits


def run() -> int:
    args = generator_parser().parse_args()
    request = request_from(args)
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
    fixed = {"command", "config_files", "config_keys"} | (
        {"runner_type"} if request.command == "runner-model-sweep" else set()
    )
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
