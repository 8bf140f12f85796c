"""`sweepgate history`: stores, lists and flags the results of main."""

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

    adding = actions.add_parser("add", help="store runs; on a branch, this pushes to origin")
    adding.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="run folders or agg_bmk.json files")
    adding.add_argument("--time", type=_time, metavar="DATE", help="when it ran (default: as the files say)")
    add_history(adding)
    adding.set_defaults(action=_add)

    listing = actions.add_parser("list", help="fetch and show the stored runs, oldest first")
    add_format(listing)
    add_history(listing)
    listing.set_defaults(action=_list)

    flagging = actions.add_parser("flag", help="keep a bad run out of comparisons, trends and estimates")
    flagging.add_argument("name", metavar="RUN", help="as `list` shows it")
    why = flagging.add_mutually_exclusive_group(required=True)
    why.add_argument("--reason", metavar="TEXT", help="what was wrong with it")
    why.add_argument("--lift", action="store_true", help="use the run again")
    add_history(flagging)
    flagging.set_defaults(action=_flag)


def _time(text: str) -> datetime:
    """A time with no zone is in UTC."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is not a date such as 2025-12-13") from None
    return time.replace(tzinfo=time.tzinfo or UTC)


def run(args: argparse.Namespace) -> int:
    history = history_from(args, Project.here())
    history.store.refresh()
    args.action(history, args)
    return 0


def _add(history: History, args: argparse.Namespace) -> None:
    for found in read_runs(args.paths):
        dated = found.model_copy(update={"time": args.time or found.time})
        print(history.add(dated))


def _flag(history: History, args: argparse.Namespace) -> None:
    if args.lift:
        history.flag(args.name, None)
    else:
        history.flag(args.name, args.reason or "flagged")


def _list(history: History, args: argparse.Namespace) -> None:
    records = []
    rows = []
    for stored in history.all_runs:
        points = sum(1 for measurement in stored.measurements if measurement.metrics)
        flag = history.flags.get(stored.name)
        records.append({"name": stored.name, "commit": stored.commit, "points": points, "flag": flag})
        rows.append((stored.name, (stored.commit or "-")[:12], str(points), flag or ""))

    if args.format == "json":
        print_json(records)
    else:
        print_table(Table(("Run", "Commit", ">Valid points", "Flag"), rows), args.format)
