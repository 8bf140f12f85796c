import argparse

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError
from sweepgate.cli.console import report, say
from sweepgate.cli.selection import plan_from
from sweepgate.cli.terminal import add_format, print_json, print_table
from sweepgate.config.project import Project
from sweepgate.launch.checkout import source_of
from sweepgate.launch.scripts import missing_script
from sweepgate.plan.job_time import job_time
from sweepgate.plan.jobs import Job, Plan
from sweepgate.render.plans import change_table, plan_table, plan_totals, short_commit
from sweepgate.results.estimates import estimate_of
from sweepgate.results.history import History
from sweepgate.run.drivers import driver_of
from sweepgate.run.schedulers.slurm_time import stated_minutes, stated_misfit
from sweepgate.selection.arguments import add_selection

EXAMPLES = (
    "sweepgate plan",
    "sweepgate plan 'qwen3.5-*' --seq-lens 8k1k",
    "sweepgate plan --base-ref origin/main --head-ref HEAD --format json > plan.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--commands",
        action="store_true",
        help="with --head-ref: show how server commands changed, which executes that ref's scripts in dry runs",
    )
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    # A ref may be anyone's, and nobody expects a plan to execute it. The work tree is the user's own.
    commands = args.commands or not args.head_ref
    plan = plan_from(args, project, commands=commands)
    _warn_of_missing_scripts(project, plan)
    history = History.of(project)
    estimate = estimate_of(plan, history)
    report(history.warnings)
    if args.format == "json":
        print_json(plan.model_copy(update={"estimate": estimate}).as_data())
        return 0

    print_table(plan_table(plan, _time_limits(project, plan)), args.format)
    print_table(change_table(plan), args.format)
    totals = plan_totals(plan)
    if plan.base_commit:
        base_name = args.base_ref or project.git.default_branch()
        totals += f", for the change since {short_commit(plan.base_commit)} on {base_name}"
    print(totals)
    if plan.changes and not commands:
        say("note: --commands adds the changes to server commands, by executing that ref's scripts in dry runs")
    if estimate:
        decimals = 1 if estimate.gpu_hours >= 1 else 3
        print(f"About {estimate.gpu_hours:,.{decimals}f} GPU-hours for the {estimate.points} that history knows")
    return 0


def _time_limits(project: Project, plan: Plan) -> dict[str, float]:
    """By job, the minutes that it may hold its GPUs for. It warns of each job that its site gives too few."""
    try:
        source = source_of(project, plan)
        runners, settings = source.runners, source.settings
    except InputError:  # a stored plan opens without its commit
        return {}
    limits: dict[str, float] = {}
    warnings = []
    for job in plan.jobs:
        site = runners.site_of(job.runner, curve=job.curve)
        time = job_time(job, settings, site)
        limits[job.id] = time.longest
        if site.backend != "slurm" or driver_of(job).gets_own_nodes(job):
            continue
        limits[job.id] = min(time.longest, stated_minutes(site) or time.longest)
        finding = stated_misfit(job.id, site, time)
        if finding:
            warnings.append(finding.as_warning())
    report(warnings)
    return limits


def _warn_of_missing_scripts(project: Project, plan: Plan) -> None:
    """A plan is still of use without its scripts or recipes, so this is no error here, as it is for `run`."""
    warnings = []
    for job in plan.jobs:
        if driver_of(job).needs_script and not job.script:
            finding = missing_script(job.curve, project.runners, COMMAND_LINE)
            warnings.append(finding.as_warning())
        if job.curve.has_recipe:
            warnings += _missing_recipes(project, job)
    report(list(dict.fromkeys(warnings)))


def _missing_recipes(project: Project, job: Job) -> list[Finding]:
    references = {job.curve.recipe_at(task.conc, task.is_eval) or "" for task in job.tasks}
    paths = {reference.partition(":")[0] for reference in references} - project.tree.paths
    if not paths:
        return []
    from sweepgate.inferencex.recipes.reader import missing_recipe, of_config  # here, as it is slow to import

    return [of_config(missing_recipe(path), job.curve).as_warning() for path in sorted(paths)]
