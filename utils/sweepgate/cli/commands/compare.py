import argparse
from pathlib import Path

from sweepgate.cli.comparing import add_history, add_margins, history_from, margins_from, read_runs, show_comparison
from sweepgate.cli.console import say
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.verdict.compare import compare

EXAMPLES = ("sweepgate compare --base a1 a2 a3 --head b1 b2 b3", "sweepgate compare --head runs/today")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--base", nargs="+", type=Path, metavar="PATH", help="the base's repeats (default: the newest in history)")
    add(
        "--head", nargs="+", type=Path, metavar="PATH", required=True, help="repeats: run folders or agg_bmk.json files"
    )
    add_margins(parser)
    add_history(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    history, head = history_from(args, project), read_runs(args.head)
    base = read_runs(args.base) if args.base else [history.baseline(head[0])]
    if len(base) != len(head):
        say(f"note: repeats are paired in order, so only the first {min(len(base), len(head))} of each side count")
    return show_comparison(compare(base, head, margins_from(args, project), history.runs), args.format)
