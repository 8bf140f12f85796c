import argparse
from datetime import UTC, datetime
from pathlib import Path

from sweepgate.cli.comparing import add_history, history_from, read_runs
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.project import Project
from sweepgate.render.tables import Table
from sweepgate.results.history import History

EXAMPLES = (
    "sweepgate history add runs/20261225-090320-99b1",
    "sweepgate history add agg_bmk.json --time 2025-12-13 --history ~/results",
    "sweepgate history list",
    "sweepgate history flag 20251213-000000-0123456789ab --reason 'A node was throttling'",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add = actions.add_parser("add", help="store runs; on a branch, this pushes to origin")
    add.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="run folders or agg_bmk.json files")
    add.add_argument(
        "--time", type=datetime.fromisoformat, metavar="DATE", help="when it ran (default: as the files say)"
    )
    show = actions.add_parser("list", help="fetch and show the stored runs, oldest first")
    add_format(show)
    flag = actions.add_parser("flag", help="keep a bad run out of comparisons, trends and estimates")
    flag.add_argument("name", metavar="RUN", help="as `list` shows it")
    why = flag.add_mutually_exclusive_group(required=True)
    why.add_argument("--reason", metavar="TEXT", help="what was wrong with it")
    why.add_argument("--lift", action="store_true", help="use the run again")
    for action, handler in ((add, _add), (show, _list), (flag, _flag)):
        add_history(action)
        action.set_defaults(action=handler)


def run(args: argparse.Namespace) -> int:
    history = history_from(args, Project.here())
    history.store.refresh()
    args.action(history, args)
    return 0


def _add(history: History, args: argparse.Namespace) -> None:
    time = args.time and args.time.replace(tzinfo=args.time.tzinfo or UTC)
    for found in read_runs(args.paths):
        print(history.add(found.model_copy(update={"time": time or found.time})))


def _flag(history: History, args: argparse.Namespace) -> None:
    history.flag(args.name, None if args.lift else args.reason or "flagged")


def _list(history: History, args: argparse.Namespace) -> None:
    runs = [
        {
            "name": r.name,
            "commit": r.commit,
            "points": sum(bool(m.metrics) for m in r.measurements),
            "flag": history.flags.get(r.name),
        }
        for r in history.all_runs
    ]
    if args.format == "json":
        print_json(runs)
    else:
        rows = [(str(r["name"]), str(r["commit"] or "-")[:12], str(r["points"]), str(r["flag"] or "")) for r in runs]
        print_table(Table(("Run", "Commit", ">Valid points", "Flag"), rows), args.format)
