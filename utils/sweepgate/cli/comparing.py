"""The options and output of every command that gives a verdict."""

import argparse
from pathlib import Path

from sweepgate.base.findings import each, usage_error
from sweepgate.cli.terminal import print_json, print_table
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.inferencex.reading import read_run
from sweepgate.render.tables import markdown_sections
from sweepgate.render.verdicts import comparison_tables, headline, markdown_heading
from sweepgate.results.history import History
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Comparison


def add_margins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--margin",
        type=_margin,
        action="append",
        default=[],
        metavar="METRIC=PERCENT",
        help="the smallest change that matters (default: 2 for throughput and tpot, 10 for ttft)",
    )


def _margin(text: str) -> tuple[str, float]:
    """From `throughput=1.5` or `throughput=1.5%`, the metric and its margin as a share."""
    name, _, value = text.partition("=")
    if name in Margins.model_fields:
        percent = float(value.removesuffix("%") or 0)
        if 0 < percent < 100:
            return name, percent / 100
    raise argparse.ArgumentTypeError(f"`{text}` is not like throughput=1.5; the metrics are throughput, tpot and ttft")


def margins_from(args: argparse.Namespace, project: Project) -> Margins:
    return project.settings.margins.model_copy(update=dict(args.margin))


def add_history(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--history", metavar="PLACE", help="a folder or branch:NAME (default: the settings')")


def history_from(args: argparse.Namespace, project: Project) -> History:
    place = args.history
    # A typed folder is relative to the current one, and the settings' folder to the repository's root.
    if place and not place.startswith("branch:"):
        place = str(Path(place).expanduser().resolve())
    return History.of(project, place)


def read_runs(paths: list[Path]) -> list[Run]:
    distinct = {path.resolve() for path in paths}
    if len(distinct) < len(paths):
        raise usage_error("a path is given twice, and would count as two repeats", "Give each once.")
    return each(read_run, paths)


def show_comparison(comparison: Comparison, style: str) -> None:
    if style == "json":
        print_json(comparison.as_data())
    elif style == "markdown":
        print(markdown_heading(comparison) + markdown_sections(comparison_tables(comparison)))
    else:
        for table in comparison_tables(comparison).values():
            print_table(table)
        print(f"Verdict: {headline(comparison)}")
