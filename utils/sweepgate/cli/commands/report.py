"""`sweepgate report`: draws runs as one offline HTML file, or as Markdown."""

import argparse
from pathlib import Path

from sweepgate.base.files import require_not_input, write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.base.redaction import redact
from sweepgate.cli.comparing import (
    add_history,
    add_margins,
    history_from,
    is_history_named,
    judge_with_history,
    margins_from,
    read_runs,
)
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.ab import repeats_in
from sweepgate.experiments.causes import timeline_of
from sweepgate.experiments.lab import EXPERIMENT_FILE
from sweepgate.render.answer import answer_of
from sweepgate.render.history_faults import trend_faults
from sweepgate.render.report.html import render_html
from sweepgate.render.report.markdown import render_markdown
from sweepgate.results.folder import latest_run_path
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.stores import Folder

EXAMPLES = (
    "sweepgate report",
    "sweepgate report agg_*.json --output report.html",
    "sweepgate report runs/b --base runs/a",
)
# So many of a curve's latest runs are drawn.
_DRAWN_RUNS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="run folders, an `ab` folder or result files (default: the latest run)",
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
    paths = args.paths or [latest_run_path(project.home_of("runs"))]
    head_paths = _head_paths(paths)
    base_paths = args.base or repeats_in(paths[0], "base")
    history = history_from(args, project)
    margins = margins_from(args, project)

    output = args.output
    if not output and args.format == "html":
        output = _default_output(paths)
    if output:
        inputs = _input_files([*paths, *head_paths, *base_paths], history)
        require_not_input(output, [*inputs, project.root / project.settings_file])

    head = read_runs(head_paths)
    base = read_runs(base_paths)
    # Trends reach further back than a verdict. They come first, so that a bad file back there is among the faults.
    timeline = timeline_of(head, runs_before(history, head, _DRAWN_RUNS), margins, project)
    judged = judge_with_history(head, base, history, margins, is_named=is_history_named(args, project))
    # With nothing to compare with, there is no verdict to show.
    judgement = judged.judgement if base or judged.judgement.has_baseline else None
    faults = judged.history_faults + trend_faults(timeline.trends)

    # Only an experiment measures its base for this comparison, so that it is part of the cost.
    measured_base = [] if args.base else base
    if args.format == "html":
        text = render_html(head, judgement, timeline, base=measured_base, history_faults=faults)
    else:
        answer = answer_of(head, judgement, base=measured_base, history_faults=faults)
        text = render_markdown(head, judgement, answer, timeline.trends)

    if output:
        write_atomically(output, redact(text))
        print(output)
    else:
        print(text)
    return 0


def _input_files(paths: list[Path], history: History) -> list[Path]:
    """What the report is made from. An earlier report in a run folder is not among them, and may be replaced."""
    files = []
    for path in paths:
        files += [path, *path.glob("*.json"), *path.glob("points/*/*.json")]
    if isinstance(history.store, Folder):
        files += history.store.path.glob("*/*.json")
    return files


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
