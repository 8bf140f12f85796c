"""`sweepgate history`: stores, lists and flags the results of main, and finds their trends."""

import argparse
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from sweepgate.base.arguments import positive
from sweepgate.base.findings import count
from sweepgate.cli.comparing import add_history, add_margins, history_from, margins_from, read_runs, warn_beside_json
from sweepgate.cli.console import report, say
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.catalog import glob
from sweepgate.config.project import Project
from sweepgate.experiments.causes import trace_trends
from sweepgate.render.history_faults import search_faults, store_faults
from sweepgate.render.tables import Table, markdown_sections, plain
from sweepgate.render.trends import causes_as_text, trend_sections, trends_table
from sweepgate.results.history import History
from sweepgate.results.history_search import latest_runs
from sweepgate.verdict.matching import CurveIndex
from sweepgate.verdict.trends import series_in

EXAMPLES = (
    "sweepgate history add runs/20261225-090320-99b1",
    "sweepgate history add agg_bmk.json --time 2025-12-13 --history ~/results",
    "sweepgate history list",
    "sweepgate history trends 'dsr1-*'",
    "sweepgate history flag 20251213-000000-0123456789ab --reason 'A node was throttling'",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    adding = actions.add_parser("add", help="store runs; on a branch, this pushes to origin")
    adding.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="run folders or result files")
    adding.add_argument("--time", type=_time, metavar="DATE", help="when it ran (default: as the files say)")
    add_history(adding)
    adding.set_defaults(action=_add)

    listing = actions.add_parser("list", help="fetch and show the stored runs, oldest first")
    add_format(listing)
    add_history(listing)
    listing.set_defaults(action=_list)

    searching = actions.add_parser(
        "trends", help="find steps and slow drift, with their commits, changelog entries and bisect commands"
    )
    searching.add_argument("patterns", nargs="*", metavar="CURVE", help="config keys, curves or globs (default: all)")
    searching.add_argument(
        "--runs",
        type=positive,
        default=200,
        metavar="N",
        help="look at each point's last N runs (default: 200)",
    )
    add_margins(searching)
    add_format(searching)
    add_history(searching)
    searching.set_defaults(action=_trends)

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
    report(history.warnings)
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
    for stored in history.newest_first():
        name = stored.header.name
        commit = stored.header.commit
        points = sum(1 for row in stored.rows if row.get("metrics"))
        flag = history.flags.get(name)
        records.append({"name": name, "commit": commit, "points": points, "flag": flag})
        rows.append((name, (commit or "-")[:12], str(points), flag or ""))

    if args.format == "json":
        print_json(records[::-1])
    else:
        print_table(Table(("Run", "Commit", ">Valid points", "Flag"), rows[::-1]), args.format)
    _show_faults(history, store_faults(history), args.format)


def _trends(history: History, args: argparse.Namespace) -> None:
    project = Project.here()
    typed_patterns = args.patterns or ["*"]
    globs = {typed: (glob(typed), glob(f"{typed.rstrip('/')}/*")) for typed in typed_patterns}
    matched: set[str] = set()

    @cache
    def is_wanted(curve: str) -> bool:
        matching = [typed for typed, either in globs.items() if any(each.fullmatch(curve) for each in either)]
        matched.update(matching)
        return bool(matching)

    index = CurveIndex()
    series = series_in(latest_runs(history, is_wanted, args.runs), index)
    notes = [f"note: {key.curve} is {index.why_apart(key)}" for key in index.namesakes]
    for note in dict.fromkeys(notes):
        say(note)

    trends = trace_trends(series, margins_from(args, project), project)
    if args.format == "json":
        print_json([traced.as_data() for traced in trends])
    elif args.format == "markdown":
        print(markdown_sections(trend_sections(trends)), end="\n\n" if trends else "")
    else:
        print_table(trends_table(trends))
        for paragraph in causes_as_text(trends):
            print(paragraph, end="\n\n")

    unmatched = [typed for typed in typed_patterns if typed not in matched]
    _show_faults(history, store_faults(history) + search_faults(history, series, unmatched), args.format)
    steps = sum(1 for traced in trends if traced.trend.kind == "step")
    say(f"Found {count(steps, 'step')} and {count(len(trends) - steps, 'drift')} in {count(len(series), 'point')}")


def _show_faults(history: History, faults: list[str], style: str) -> None:
    """They go with the output, so that a file of it has them too."""
    if style == "json":
        warn_beside_json(faults, history)
        return
    for fault in faults:
        print(f"{plain(fault)}\n" if style == "markdown" else fault)
