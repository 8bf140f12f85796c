import argparse

from sweepgate.base.findings import COMMAND_LINE
from sweepgate.cli.console import report
from sweepgate.cli.selection import plan_from
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.project import Project
from sweepgate.launch.scripts import missing_script
from sweepgate.plan.jobs import Estimate
from sweepgate.render.plans import change_table, plan_table, plan_totals
from sweepgate.results.history import History
from sweepgate.selection.arguments import add_selection

EXAMPLES = (
    "sweepgate plan",
    "sweepgate plan 'qwen3.5-*' --seq-lens 8k1k",
    "sweepgate plan --base-ref origin/main --head-ref HEAD --format json > plan.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    plan = plan_from(args, project)
    lost = (job for job in plan.jobs if not job.script and job.driver != "launcher")
    report(missing_script(job.curve, project.runners, COMMAND_LINE).as_warning() for job in lost)
    hours, known = History.of(project).gpu_hours(plan)
    if args.format == "json":
        estimate = Estimate(gpu_hours=hours, points=known) if known else None
        print_json(plan.model_copy(update={"estimate": estimate}).as_data())
    else:
        print_table(plan_table(plan), args.format)
        print_table(change_table(plan), args.format)
        since = f", for the change since {plan.base_commit[:12]}" if plan.base_commit else ""
        named = f" on {args.base_ref or project.git.default_branch()}" if since else ""
        print(plan_totals(plan) + since + named)
        if known:
            print(f"About {hours:,.{1 if hours >= 1 else 3}f} GPU-hours for the {known} that history knows")
    return 0
