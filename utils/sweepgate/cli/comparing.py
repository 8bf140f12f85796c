"""The options and output of every command that gives a verdict."""

import argparse
from pathlib import Path

from sweepgate.base.findings import each, usage_error
from sweepgate.cli.terminal import print_json, print_table
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.inferencex.reading import read_run
from sweepgate.render.tables import markdown_sections, plain
from sweepgate.render.verdicts import comparison_tables, headline
from sweepgate.results.history import History
from sweepgate.results.runs import Run
from sweepgate.verdict.compare import Comparison


def _margin(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    if name not in Margins.model_fields or not 0 < float(value.removesuffix("%") or 0) < 100:
        raise argparse.ArgumentTypeError(
            f"`{text}` is not like throughput=1.5; the metrics are throughput, tpot and ttft"
        )
    return name, float(value.removesuffix("%")) / 100


def add_margins(parser: argparse.ArgumentParser) -> None:
    about = "the smallest change that matters (default: 2 for throughput and tpot, 10 for ttft)"
    parser.add_argument("--margin", type=_margin, action="append", default=[], metavar="METRIC=PERCENT", help=about)


def margins_from(args: argparse.Namespace, project: Project) -> Margins:
    return project.settings.margins.model_copy(update=dict(args.margin))


def add_history(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--history", metavar="PLACE", help="a folder or branch:NAME (default: the settings')")


def history_from(args: argparse.Namespace, project: Project) -> History:
    typed = args.history
    return History.of(
        project, typed if not typed or typed.startswith("branch:") else str(Path(typed).expanduser().resolve())
    )


def read_runs(paths: list[Path]) -> list[Run]:
    if len({path.resolve() for path in paths}) < len(paths):
        raise usage_error("a path is given twice, and would count as two repeats", "Give each once.")
    return each(read_run, paths)


def show_comparison(comparison: Comparison, style: str) -> int:
    """Returns the exit code."""
    tables = comparison_tables(comparison)
    if style == "json":
        print_json(comparison.as_data())
    elif style == "markdown":
        print(f"## Verdict: {plain(headline(comparison))}\n\n{markdown_sections(tables)}")
    else:
        for table in tables.values():
            print_table(table)
        print(f"Verdict: {headline(comparison)}")
    return int(comparison.fails)
