"""`sweepgate compare`: the verdict on one set of runs against another, or against history."""

import argparse
from pathlib import Path

from sweepgate.cli.answering import add_details
from sweepgate.cli.comparing import (
    add_history,
    add_margins,
    history_from,
    is_history_named,
    judge_with_history,
    margins_from,
    read_runs,
    say_nothing_was_compared,
    show_judgement,
)
from sweepgate.cli.console import say
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.confirming import confirming_commands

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
        help="repeats: run folders, agg_bmk.json files, or the result files of a load client",
    )
    add_margins(parser)
    add_history(parser)
    add_format(parser)
    add_details(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    history = history_from(args, project)
    head = read_runs(args.head)
    base = read_runs(args.base or [])

    margins = margins_from(args, project)
    judged = judge_with_history(head, base, history, margins, is_named=is_history_named(args, project))
    comparison = judged.judgement.comparison
    show_judgement(args, head, judged, "Add --details for every point, interval and note.")
    if base and not (comparison.curves or comparison.same_measurement):
        say_nothing_was_compared()
        return 1

    commands = confirming_commands(comparison, head)
    if commands:
        say("To settle what is worse or inconclusive, measure it in pairs on one node:")
        for command in commands:
            say(f"  {command}")
    return 1 if comparison.fails else 0
