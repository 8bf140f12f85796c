"""Print matrix rows for configs, chosen by key or by filters."""

import json
from dataclasses import replace
from pathlib import Path

from sweepgate.base.findings import COMMAND_LINE, each
from sweepgate.cli.console import report
from sweepgate.config.catalog import Catalog
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project, catalog_of, load_document
from sweepgate.config.runners import Runners
from sweepgate.inferencex.generator_arguments import generator_parser, request_from
from sweepgate.inferencex.generator_warnings import why_empty
from sweepgate.inferencex.matrix import eval_row, health_check_row, throughput_row
from sweepgate.inferencex.node_counts import with_node_counts
from sweepgate.plan.evals import WHICH_ROWS
from sweepgate.selection.generator import HEALTH_CHECK
from sweepgate.selection.hazards import duplicate_jobs, github_limits
from sweepgate.selection.pipeline import select
from sweepgate.selection.selection import Selection
from sweepgate.selection.sources import Sources


def run() -> int:
    args = generator_parser().parse_args()
    # The catalog is read from the files that are named, so they need not filter it as well.
    request = replace(request_from(args), config_files=())
    selection = Selection(
        generator=request,
        no_evals=args.no_evals,
        evals_only=args.evals_only or args.all_evals,
        all_evals=args.all_evals,
        like_inferencex=True,
    )
    project = Project.here()
    catalog = _read_catalog(project, args.config_files, args.runner_config)
    selected = select(Sources(project, selection, catalog), selection)
    report(selected.kept.warnings)

    if selection.evals_only:
        slices = with_node_counts(selected.kept.evals, project.tree)
        rows = [eval_row(part) for part in slices]
    else:
        slices = with_node_counts(selected.kept.throughput, project.tree)
        rows = [throughput_row(part) for part in slices]
    if request.command == HEALTH_CHECK:
        rows = [health_check_row(row) for row in rows]

    if not selected.whole.throughput:
        report([why_empty(request, catalog)])
    elif not rows:
        report([COMMAND_LINE.warning("empty-plan", "no selected row gets an eval", WHICH_ROWS)])
    report(duplicate_jobs(slices))
    report(github_limits({request.command: len(rows)}, rows))
    print(json.dumps(rows))
    return 0


def _read_catalog(project: Project, config_files: list[str] | None, runner_config: str | None) -> Catalog:
    """The configs in the files that are named, with the repository's own files in place of any that are not."""
    if runner_config:
        document = load_document(_locate(runner_config, project))
        runners = validate_document(Runners, document)
    else:
        runners = project.runners

    if config_files:
        paths = [_locate(name, project) for name in dict.fromkeys(config_files)]
        documents = each(load_document, paths)
    else:
        project.require_configs()
        documents = each(project.document, project.master_files)
    return catalog_of(documents, runners, project.own)


def _locate(name: str, project: Project) -> Path:
    """A file may be named from the current folder, the project folder or the repository's root."""
    for path in (Path(name), project.root / name, project.git.root / name):
        if path.exists():
            return path
    return Path(name)
