"""The options and output of every command that gives a verdict."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sweepgate.base.findings import each, usage_error
from sweepgate.cli.answering import show_answer
from sweepgate.cli.console import report, say
from sweepgate.cli.terminal import print_json
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.inferencex.reading import read_path
from sweepgate.render.answer import answer_of
from sweepgate.render.curve_table import curve_table, failure_table
from sweepgate.render.history_faults import file_faults, history_faults
from sweepgate.render.verdicts import comparison_tables
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.runs import Run
from sweepgate.verdict.judge import Judgement, judge
from sweepgate.verdict.metrics import METRICS


def add_margins(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--margin",
        type=_margin,
        action="append",
        default=[],
        metavar="METRIC=PERCENT",
        help="the smallest change that matters (default: the settings' margins)",
    )


def _margin(text: str) -> tuple[str, float]:
    """From `p99-ttft=30` or `p99-ttft=30%`, the field of `Margins` and its value as a share."""
    name, _, value = text.partition("=")
    field = name.replace("-", "_")
    if field in Margins.model_fields:
        percent = float(value.removesuffix("%") or 0)
        if 0 < percent < 100:
            return field, percent / 100
    raise argparse.ArgumentTypeError(f"`{text}` is not like throughput=1.5; the metrics are {', '.join(METRICS)}")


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
    runs = []
    for of_path in each(read_path, paths):
        runs += of_path
    return runs


class Judged(NamedTuple):
    judgement: Judgement
    # Why history, or a part of it, could not be used.
    history_faults: list[str]
    history: History


def is_history_named(args: argparse.Namespace, project: Project) -> bool:
    return bool(args.history) or "history" in project.settings.model_fields_set


def judge_with_history(
    head: list[Run], base: list[Run], history: History, margins: Margins, *, is_named: bool
) -> Judged:
    """History that nobody has named is missed only where it was to be the baseline."""
    past = runs_before(history, head)
    judgement = judge(head, margins, base=base, history=past)
    faults = history_faults(history, head, past, judgement.comparison, is_asked_for=is_named or not base)
    report(history.warnings)
    return Judged(judgement, faults, history)


def warn_beside_json(faults: list[str], history: History) -> None:
    """JSON has no place for history's faults, so they go to stderr. Each bad file has its own warning there."""
    of_files = file_faults(history)
    for fault in faults:
        if fault not in of_files:
            say(f"warning: {fault}")


def show_judgement(
    args: argparse.Namespace,
    head: list[Run],
    judged: Judged,
    hint: str,
    paid_base: Sequence[Run] = (),
) -> None:
    """`hint` says how to see the details. `paid_base` was measured for this comparison, and is part of its cost."""
    judgement = judged.judgement
    comparison = judgement.comparison
    if args.format == "json":
        warn_beside_json(judged.history_faults, judged.history)
        print_json(comparison.as_data())
        return
    answer = answer_of(head, judgement, base=paid_base, history_faults=judged.history_faults)
    details = {"Failures": failure_table(answer)} | comparison_tables(comparison)
    curves = curve_table(answer, head, comparison)
    show_answer(answer, curves, details, args.format, unfold=args.details, hint=hint)


def say_nothing_was_compared() -> None:
    say("error: nothing could be compared")
    say("  Both sides need a valid point with the same model, GPU, layout, lengths and concurrency.")
    say("  Replays also need the same data set, revision, harness version and duration.")
