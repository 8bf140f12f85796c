"""`sweepgate report`: draws runs as one offline HTML file, or as Markdown."""

import argparse
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.cli.comparing import add_history, add_margins, history_from, margins_from, read_runs
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.ab import repeats_in
from sweepgate.experiments.lab import EXPERIMENT_FILE
from sweepgate.render.report.html import render_html
from sweepgate.render.report.markdown import render_markdown
from sweepgate.results.folder import latest_run_path
from sweepgate.verdict.judge import Judgement, judge

EXAMPLES = (
    "sweepgate report",
    "sweepgate report agg_*.json --output report.html",
    "sweepgate report runs/b --base runs/a",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="run folders, an `ab` folder or agg_bmk.json files (default: the latest run)",
    )
    parser.add_argument(
        "--base",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="runs to compare with (default: the newest in history)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="default: report.html in the run folder; Markdown goes to stdout",
    )
    add_margins(parser)
    add_history(parser)
    add_format(parser, "html", "markdown")


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    paths = args.paths or [latest_run_path(project.git.root)]
    head = read_runs(_head_paths(paths))
    base = read_runs(args.base or repeats_in(paths[0], "base"))
    history = history_from(args, project).runs

    judgement: Judgement | None = None
    # Several runs without a base are a collection to be drawn, and need not be repeats of one thing.
    if base or len(head) == 1:
        judgement = judge(head, margins_from(args, project), base=base, history=history)
        if not (base or judgement.has_base):
            judgement = None

    if args.format == "html":
        text = render_html(head, judgement, history)
    else:
        text = render_markdown(head, judgement)
        if not args.output:
            print(text)
            return 0

    output = args.output or _default_output(paths)
    write_atomically(output, text)
    print(output)
    return 0


def _head_paths(paths: list[Path]) -> list[Path]:
    """The paths themselves, or the head's repeats if they name the folder of an `ab`."""
    repeats = repeats_in(paths[0], "head")
    if repeats:
        return repeats
    if (paths[0] / EXPERIMENT_FILE).exists():
        raise usage_error(f"{paths[0]} holds a bisection, not one run", "Name a run folder, such as one inside it.")
    return paths


def _default_output(paths: list[Path]) -> Path:
    if len(paths) == 1 and paths[0].is_dir():
        return paths[0] / "report.html"
    return Path("report.html")
