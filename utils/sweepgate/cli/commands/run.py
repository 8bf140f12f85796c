import argparse
from pathlib import Path

from sweepgate.base.arguments import positive
from sweepgate.cli.answering import add_details
from sweepgate.cli.console import report, say
from sweepgate.cli.outcome import show_results
from sweepgate.cli.reusing import reuse_from
from sweepgate.cli.running import add_run_options, options_from
from sweepgate.cli.selection import plan_from
from sweepgate.cli.terminal import TerminalProgress, add_format, print_json
from sweepgate.config.project import Project
from sweepgate.inferencex.export import export
from sweepgate.launch.checkout import source_of
from sweepgate.plan.jobs import Plan
from sweepgate.render.dry_runs import JobStarts, dry_run_data, dry_run_text
from sweepgate.render.plans import short_commit
from sweepgate.results.costs import Outlook, outlook_of
from sweepgate.results.folder import RunFolder, latest_run_path, new_run_path
from sweepgate.results.history import History
from sweepgate.results.records import Result
from sweepgate.run.drivers import driver_of
from sweepgate.run.preflight import dry_run_plan
from sweepgate.run.resuming import at_work_tree, failing_scores, standing_in, with_the_rest
from sweepgate.run.reuse import Reuse
from sweepgate.run.run_warnings import run_warnings
from sweepgate.run.sharing import needs_fresh_server
from sweepgate.run.sweep import run_plan
from sweepgate.run.unused_image import unused_images
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.planner import plan_files_in
from sweepgate.selection.selection import Selection

EXAMPLES = (
    "sweepgate run smollm2-fp32-cpu-transformers",
    "sweepgate run qwen3.5-fp4-mi355x-atom --dry-run",
    "sweepgate run qwen3.5-fp4-mi355x-atom/8k1k/tp2/c64 --output runs/one-point",
    "sweepgate run qwen3.5-fp4-mi355x-atom --dry-run --reuse",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="the run folder (default: a new one under runs/)",
    )
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="print each server's command and start nothing",
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="keep the finished points of --output, or of the latest run",
    )
    parser.add_argument(
        "--reuse",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="take unchanged points from these run folders (default: runs/ and history); put it after the selection",
    )
    parser.add_argument(
        "--parallel",
        type=positive,
        default=1,
        metavar="N",
        help="jobs to keep in Slurm's queue (default: 1)",
    )
    add_run_options(parser)
    add_format(parser)
    add_details(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    output = args.output
    if args.resume and not output:
        output = latest_run_path(project.home_of("runs"))

    resumed = RunFolder(output) if args.resume and output and RunFolder(output).is_run() else None
    selected = _plan_to_run(args, project, resumed)
    source = source_of(project, selected)
    if not args.backend:
        report(finding.as_warning() for finding in unused_images(selected, source))
    report(run_warnings(selected.jobs, source.runners, args.backend))
    reuse = None if args.reuse is None else reuse_from(args.reuse, project, selected, args.backend)
    if args.dry_run or not selected.jobs:
        _show_dry_run(args, project, selected, reuse, resumed)
        return 0

    plan = selected
    if resumed and selection_from(args) != Selection():
        plan = with_the_rest(selected, resumed.plan(), source)
    of_this_run = {
        "unselected": frozenset(task.id for task in plan.tasks) - {task.id for task in selected.tasks},
        "follows_work_tree": _follows_work_tree(args, resumed),
    }
    options = options_from(args, resume=args.resume, parallel=args.parallel).model_copy(update=of_this_run)
    output = new_run_path(project.home_of("runs"), output)
    folder = run_plan(project, plan, output, options, TerminalProgress(), export, reuse)
    return show_results(folder, args.format, project, unfold=args.details)


def _plan_to_run(args: argparse.Namespace, project: Project, resumed: RunFolder | None) -> Plan:
    """`--resume` with no selection continues what the folder had planned."""
    if not resumed or selection_from(args) != Selection():
        return plan_from(args, project, to_run=True)
    stored = resumed.plan()
    if resumed.follows_work_tree():
        plan = at_work_tree(stored, project)
        still_planned = {task.id for task in plan.tasks}
        for task in stored.tasks:
            if task.id not in still_planned:
                say(f"note: leaving out {task.id}, whose concurrency its config no longer has")
        return plan
    if stored.commit and source_of(project, stored) is not project:
        say(f"note: the run goes on with the files of {short_commit(stored.commit)}; name a selection to use today's")
    return stored


def _follows_work_tree(args: argparse.Namespace, resumed: RunFolder | None) -> bool:
    selection = selection_from(args)
    if resumed and selection == Selection():
        return resumed.follows_work_tree()
    return not selection.head_ref and not plan_files_in(selection)


def _show_dry_run(
    args: argparse.Namespace, project: Project, plan: Plan, reuse: Reuse | None, resumed: RunFolder | None
) -> None:
    resolved = dry_run_plan(project, plan, args.backend, fresh_server=args.fresh_server)
    kept = standing_in(resumed, resolved) if resumed else set()
    if resumed and kept:
        say(f"note: keeping {len(kept)} of {len(plan.tasks)} results, which are not shown")
        for task_id, reason in failing_scores(resumed, plan, kept, source_of(project, plan).settings).items():
            say(f"warning: {task_id} is kept, and fails today's gate: {reason}")

    jobs = []
    for whole_job, all_steps in resolved:
        job = whole_job.keeping(lambda task: task.id not in kept)
        steps = [step for step in all_steps if step.task.id not in kept]
        if not steps:
            continue
        choices = reuse.choices_for(job, steps) if reuse else {}
        reused = [step for step in steps if step.task.id in choices and choices[step.task.id].reused]
        measured = [step for step in steps if step not in reused]
        starts = driver_of(job).group(measured, fresh_server=needs_fresh_server(job, asked=args.fresh_server))
        jobs.append(JobStarts(job, starts, reused, choices))
    plan = plan.model_copy(update={"jobs": tuple(of_job.job for of_job in jobs)})
    outlook = _outlook(project, plan, jobs) if reuse else None

    if args.format == "json":
        print_json(dry_run_data(plan, jobs, outlook))
    else:
        print(dry_run_text(plan, jobs, outlook, markdown=args.format == "markdown"))


def _outlook(project: Project, plan: Plan, jobs: list[JobStarts]) -> Outlook:
    reused: dict[str, Result] = {}
    started_anyway = set()
    for of_job in jobs:
        reused |= {task_id: choice.reused for task_id, choice in of_job.choices.items() if choice.reused}
        launches = [steps[0].launches for steps in of_job.starts]
        for step in of_job.reused:
            if step.client and step.launches in launches:
                started_anyway.add(step.task.id)
    return outlook_of(plan, reused, started_anyway, History.of(project))
