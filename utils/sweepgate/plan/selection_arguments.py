"""SELECTION as arguments: the same for every command, PR comment and suite."""

import argparse
import shlex
from dataclasses import fields

from sweepgate.findings import usage_error
from sweepgate.plan.arguments import TextParser, positive, workload
from sweepgate.plan.generator_arguments import GENERATOR_COMMANDS, generator_parser, request_from
from sweepgate.plan.selection import Selection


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


def parse_selection(text: str) -> Selection:
    """A selection of configs, or the arguments of InferenceX's generator. It names no ref and no file to read."""
    try:
        words = shlex.split(text)
        if words and words[0] in GENERATOR_COMMANDS:
            args = generator_parser(TextParser).parse_args(words)
            evals = {"no_evals": args.no_evals, "evals_only": args.evals_only or args.all_evals}
            return Selection(generator=request_from(args), all_evals=args.all_evals, **evals)
        parser = TextParser()
        add_selection(parser, refs=False)
        selection = selection_from(parser.parse_intermixed_args(words))
        if any(pattern.endswith(".json") for pattern in selection.patterns):
            raise ValueError("a plan file cannot be named here")
    except ValueError as error:
        raise usage_error(f"not a selection: {error}", "Write it as for `sweepgate plan`.") from None
    return selection
