import argparse

from sweepgate.base.arguments import positive, setting
from sweepgate.base.findings import usage_error
from sweepgate.cli.comparing import add_margins, margins_from, read_runs, show_comparison
from sweepgate.cli.console import report, say
from sweepgate.cli.experiment import add_experiment_options, lab_from, variant
from sweepgate.cli.terminal import add_format
from sweepgate.config.project import Project
from sweepgate.experiments.ab import run_ab
from sweepgate.experiments.lab import plan_variant
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.planner import make_plan
from sweepgate.verdict.compare import compare

EXAMPLES = (
    "sweepgate ab qwen3.5-fp4-mi355x-atom/8k1k/tp2 --base-ref main --head-ref HEAD",
    "sweepgate ab dsr1-fp8-mi355x-sglang --conc 64 --head-env SGLANG_AITER_MLA_PERSIST=1 --repeats 5",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add = parser.add_argument
    for side in ("base", "head"):
        add(f"--{side}-image", metavar="IMAGE", help=f"the {side}'s image, in place of the config's")
        add(
            f"--{side}-env",
            type=setting,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help=f"a variable for the {side}",
        )
    add("--repeats", type=positive, default=3, metavar="N", help="launches of each side (default: 3)")
    add_experiment_options(parser)
    add_margins(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    selected, warnings = make_plan(project, selection_from(args))
    report(warnings)
    if not selected.jobs:
        raise usage_error("the selection has no job", "Name a config, or add a changelog entry.")
    head_ref = args.head_ref and project.git.commit(args.head_ref)
    base_ref: str | None
    if args.base_ref:
        base_ref = project.git.commit(args.base_ref)
    elif args.base_image or args.head_image or args.base_env or args.head_env:
        base_ref = head_ref
    else:
        base_ref = project.at(head_ref).fork_point().tree.commit
    base, head = variant(base_ref, args.base_image, args.base_env), variant(head_ref, args.head_image, args.head_env)
    plans = [plan_variant(project, side, selected) for side in (base, head)]
    plans[1] = plans[1].model_copy(update={"entries": selected.entries})
    with lab_from(args, project, {"base": base.as_data(), "head": head.as_data()}) as lab:
        if args.base_image or args.head_image:
            lab.warn_of_unused_images(selected)
        bases, heads = run_ab(lab, plans[0], plans[1], args.repeats)
    comparison = compare(read_runs(bases), read_runs(heads), margins_from(args, project))
    say(f"The runs are in {lab.folder}; `sweepgate report` draws them.")
    return show_comparison(comparison, args.format) or int(bool(comparison.invalid))
