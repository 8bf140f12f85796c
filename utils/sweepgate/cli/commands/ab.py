"""`sweepgate ab`: runs two refs, images or settings in turns on one node, and compares them."""

import argparse

from sweepgate.base.arguments import positive, setting
from sweepgate.base.findings import usage_error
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
from sweepgate.cli.console import report, say
from sweepgate.cli.experiment import add_experiment_options, lab_from, variant
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.ab import run_ab
from sweepgate.experiments.variants import Variant, plan_variant
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.planner import make_plan

EXAMPLES = (
    "sweepgate ab qwen3.5-fp4-mi355x-atom/8k1k/tp2 --base-ref main --head-ref HEAD",
    "sweepgate ab dsr1-fp8-mi355x-sglang --conc 64 --head-env SGLANG_AITER_MLA_PERSIST=1 --repeats 5",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    for side in ("base", "head"):
        parser.add_argument(
            f"--{side}-image",
            metavar="IMAGE",
            help=f"the {side}'s image, in place of the config's",
        )
        parser.add_argument(
            f"--{side}-env",
            type=setting,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"a variable for the {side}",
        )
    parser.add_argument("--repeats", type=positive, default=3, metavar="N", help="launches of each side (default: 3)")
    add_experiment_options(parser)
    add_margins(parser)
    add_history(parser)
    add_format(parser)
    add_details(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    selected, warnings = make_plan(project, selection_from(args))
    report(warnings)
    if not selected.jobs:
        raise usage_error("the selection has no job", "Name a config, or add a changelog entry.")

    margins = margins_from(args, project)
    history = history_from(args, project)
    base, head = _sides(args, project)
    base_plan = plan_variant(project, base, selected)
    head_plan = plan_variant(project, head, selected)
    # The report shows the descriptions of the head's entries.
    head_plan = head_plan.model_copy(update={"entries": selected.entries})

    question = {"base": base.as_data(), "head": head.as_data()}
    with lab_from(args, project, question) as lab:
        if args.base_image or args.head_image:
            lab.warn_of_unused_images(selected)
        base_folders, head_folders = run_ab(lab, base_plan, head_plan, args.repeats)

    head_runs, base_runs = read_runs(head_folders), read_runs(base_folders)
    judged = judge_with_history(head_runs, base_runs, history, margins, is_named=is_history_named(args, project))
    comparison = judged.judgement.comparison
    say(f"The runs are in {lab.folder}; `sweepgate report` draws them.")
    hint = "Every point, interval and note is in `sweepgate report`. With --details they are printed here."
    show_judgement(args, head_runs, judged, hint, paid_base=base_runs)
    if not comparison.curves:
        say_nothing_was_compared()
        return 1
    return 1 if comparison.fails or comparison.invalid else 0


def _sides(args: argparse.Namespace, project: Project) -> tuple[Variant, Variant]:
    """The base and the head. Refs become commits, so that a resumed experiment notices if a branch has moved."""
    head_ref = project.git.commit(args.head_ref) if args.head_ref else None

    base_ref: str | None
    if args.base_ref:
        base_ref = project.git.commit(args.base_ref)
    elif args.base_image or args.head_image or args.base_env or args.head_env:
        # Only the image or the variables differ.
        base_ref = head_ref
    else:
        base_ref = project.at(head_ref).fork_point().tree.commit

    base = variant(base_ref, args.base_image, args.base_env)
    head = variant(head_ref, args.head_image, args.head_env)
    return base, head
