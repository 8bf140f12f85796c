import argparse
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.cli.comparing import add_history, add_margins, history_from, margins_from, read_runs
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.lab import EXPERIMENT_FILE
from sweepgate.render.report import render_markdown, render_report
from sweepgate.results.folder import latest_run_path
from sweepgate.verdict.compare import compare

EXAMPLES = (
    "sweepgate report",
    "sweepgate report agg_*.json --output report.html",
    "sweepgate report runs/b --base runs/a",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="run folders, an `ab` folder or agg_bmk.json files (default: the latest run)",
    )
    add("--base", nargs="+", type=Path, metavar="PATH", help="runs to compare with (default: the newest in history)")
    add("--output", type=Path, metavar="FILE", help="default: report.html in the run folder; Markdown goes to stdout")
    add_margins(parser)
    add_history(parser)
    add_format(parser, "html", "markdown")


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    paths = args.paths or [latest_run_path(project.git.root)]
    sides = {
        side: sorted(paths[0].glob(f"{side}-*/"), key=lambda p: (len(p.name), p.name)) for side in ("base", "head")
    }
    if not sides["head"] and (paths[0] / EXPERIMENT_FILE).exists():
        raise usage_error(f"{paths[0]} holds a bisection, not one run", "Name a run folder, such as one inside it.")
    head, history = read_runs(sides["head"] or paths), history_from(args, project)
    base = read_runs(args.base or sides["base"])
    if not base and len(head) == 1 and (baseline := history.baseline(head[0])).measurements:
        base = [baseline]
    comparison = compare(base, head, margins_from(args, project), history.runs) if base else None
    text = (
        render_markdown(head, comparison, base)
        if args.format == "markdown"
        else render_report(head, comparison, history.runs)
    )
    if args.format == "markdown" and not args.output:
        print(text)
        return 0
    output = args.output or (paths[0] if len(paths) == 1 and paths[0].is_dir() else Path()) / "report.html"
    write_atomically(output, text)
    print(output)
    return 0
