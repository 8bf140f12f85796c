"""SELECTION as arguments: the same for every command, PR comment and suite."""

import argparse
from dataclasses import fields

from sweepgate.base.arguments import lengths, positive
from sweepgate.plan.workloads.fixed_length import length_name
from sweepgate.selection.selection import Selection


def add_selection(parser: argparse.ArgumentParser, *, refs: bool = True) -> None:
    add = parser.add_argument_group("selection").add_argument
    add(
        "patterns", nargs="*", metavar="SELECTION", help="config keys, globs, ids or a plan file (default: new entries)"
    )
    add("--affected", action="store_true", help="the configs whose content, script or script's files changed")
    if refs:
        add("--base-ref", metavar="REF", help="what the change is compared with (default: the default branch)")
        add("--head-ref", metavar="REF", help="the change (default: the work tree, uncommitted edits included)")
        add("--allow-rewrite", action="store_true", help="accept edited or removed old changelog entries")
    filters = parser.add_argument_group("filters")
    add = filters.add_argument
    add("--framework", nargs="+", metavar="NAME", help="only these engines")
    add("--precision", nargs="+", metavar="NAME", help="only these precisions")
    add("--runner", nargs="+", metavar="LABEL", help="only these runner labels")
    add("--seq-lens", nargs="+", type=workload, metavar="LEN", help="only these workloads, such as 8k1k or 4096_512")
    add("--conc", nargs="+", type=positive, metavar="N", help="only these concurrencies")
    add("--max-conc", type=positive, metavar="N", help="no concurrency above this")
    add("--trim-conc", action="store_true", help="a smoke run: only each curve's lowest concurrency")
    evals = filters.add_mutually_exclusive_group()
    evals.add_argument("--no-evals", action="store_true", help="only throughput")
    evals.add_argument("--evals-only", action="store_true", help="only evals")
    add("--all-evals", action="store_true", help="an eval at every 8k1k and agentic point")
    add("--split", choices=["curves", "points"], default="curves", help="what one job holds (default: curves)")


def selection_from(args: argparse.Namespace) -> Selection:
    return Selection(**{f.name: value for f in fields(Selection) if (value := getattr(args, f.name, None))})


def workload(text: str) -> str:
    """As rows and ids spell it."""
    return length_name(*lengths(text))
