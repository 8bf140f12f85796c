"""`sweepgate compare`: the verdict on one set of runs against another, or against history."""

import argparse
from pathlib import Path

from sweepgate.cli.comparing import add_history, add_margins, history_from, margins_from, read_runs, show_comparison
from sweepgate.cli.console import say
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.verdict.judge import judge

EXAMPLES = (
    "sweepgate compare --base a1 a2 a3 --head b1 b2 b3",
    "sweepgate compare --head runs/today",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--base",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="the base's repeats (default: the newest in history)",
    )
    parser.add_argument(
        "--head",
        nargs="+",
        type=Path,
        metavar="PATH",
        required=True,
        help="repeats: run folders or agg_bmk.json files",
    )
    add_margins(parser)
    add_history(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    history = history_from(args, project)
    head = read_runs(args.head)
    base = read_runs(args.base or [])

    judgement = judge(head, margins_from(args, project), base=base, history=history.runs)
    if len(judgement.base) != len(head):
        pairs = min(len(judgement.base), len(head))
        say(f"note: repeats are paired in order, so only the first {pairs} of each side count")
    show_comparison(judgement.comparison, args.format)
    return 1 if judgement.comparison.fails else 0
