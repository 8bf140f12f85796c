"""From a selection to a plan: what `select` finds, as jobs with their scripts, and what the change does to them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from sweepgate.base.findings import COMMAND_LINE, Finding, usage_error
from sweepgate.config.project import Project
from sweepgate.config.stored import read_stored
from sweepgate.launch.scripts import jobs_in, one_point_scripts
from sweepgate.plan.curves import Slice
from sweepgate.plan.jobs import Change, Job, Plan, Point, split_jobs
from sweepgate.selection.commands import with_command_diffs
from sweepgate.selection.hazards import duplicate_jobs
from sweepgate.selection.pipeline import narrow, select
from sweepgate.selection.selection import Selection
from sweepgate.selection.sources import Sources
from sweepgate.selection.sweep import Sweep


def make_plan(project: Project, selection: Selection, *, commands: bool = True) -> tuple[Plan, list[Finding]]:
    """The plan, and warnings about it. Raises InputError for what cannot be planned.

    With `commands`, a plan that has a base also says how server commands changed, which takes dry runs of both sides'
    scripts. Without it, nothing of the repository is executed.
    """
    plan_files = plan_files_in(selection)
    if plan_files:
        return _from_plan_file(plan_files, selection)
    return _from_configs(project, selection, commands)


def plan_files_in(selection: Selection) -> list[str]:
    return [pattern for pattern in selection.patterns if pattern.endswith(".json")]


def _from_configs(project: Project, selection: Selection, commands: bool) -> tuple[Plan, list[Finding]]:
    sources = Sources(project, selection)
    head = sources.head
    # Faults in the head's configs are reported first, then those of the base, and then those of the selection.
    sources.read_catalog()
    changes = sources.changes
    selected = select(sources, selection)

    # The jobs are made before they are narrowed, so that no filter changes their order or the changes that are listed.
    jobs = jobs_in(head, selected.whole.throughput, selected.whole.evals)
    commit = head.tree.commit or head.git.find_commit("HEAD")
    is_work_tree = not head.tree.commit
    whole_plan = Plan(
        commit=commit,
        dirty=is_work_tree and head.differs_from(commit),
        base_commit=sources.base.tree.commit if sources.base else None,
        entries=tuple(entry.read() for entry in sources.new_entries),
        changes=_changes_to(jobs, changes, sources, commands),
        jobs=tuple(jobs),
    )
    plan = _narrowed(whole_plan, selected.kept, selection, one_point_scripts(head, jobs))

    warnings = sources.changelog_warnings + selected.whole.warnings
    warnings += duplicate_jobs(selected.whole.throughput)
    warnings += _emptied_warnings(whole_plan, plan)
    return plan, warnings


def _changes_to(jobs: list[Job], changes: list[Change], sources: Sources, commands: bool) -> tuple[Change, ...]:
    """The changes to those configs that have a job. With `commands`, each says how its server commands differ."""
    if not sources.base:
        return ()
    planned_keys = {job.config_key for job in jobs}
    planned_changes = [change for change in changes if change.config_key in planned_keys]
    if not commands:
        return tuple(planned_changes)
    return tuple(with_command_diffs(sources.base, sources.head, planned_changes))


def _from_plan_file(plan_files: list[str], selection: Selection) -> tuple[Plan, list[Finding]]:
    needs_configs = selection.base_ref or selection.head_ref or selection.affected or selection.all_evals
    if len(plan_files) > 1 or needs_configs:
        raise usage_error("a plan file cannot be combined with another, refs, --affected or --all-evals", "Drop one.")
    stored = read_stored(Plan, Path(plan_files[0]))

    other_patterns = [pattern for pattern in selection.patterns if pattern not in plan_files]
    kept = narrow(_sweep_of(stored), replace(selection, patterns=other_patterns))
    # The jobs of scripts that measure one point at a time were split when the plan was made.
    plan = _narrowed(stored, kept, selection, per_point=())
    return plan, _emptied_warnings(stored, plan)


def _sweep_of(plan: Plan) -> Sweep:
    """A stored plan's jobs as rows, for the filters to work on."""
    sweep = Sweep()
    for job in plan.jobs:
        row = Slice(job.curve, _concs_of(job.points), COMMAND_LINE, job_id=job.id)
        sweep.throughput.append(row)
        sweep.evals.append(replace(row, eval_concs=_concs_of(job.evals)))
    return sweep


def _concs_of(tasks: tuple[Point, ...]) -> tuple[int, ...]:
    return tuple(task.conc for task in tasks)


def _narrowed(plan: Plan, kept: Sweep, selection: Selection, per_point: Collection[str]) -> Plan:
    """The plan with only the points and evals of `kept`, in jobs of the size that the selection asks for."""
    kept_ids = kept.task_ids()
    jobs = []
    for job in plan.jobs:
        # A task is looked up by its curve and concurrency, as a plan file's own ids may have been edited.
        points = [point for point in job.points if job.curve.point_id(point.conc) in kept_ids]
        evals = [point for point in job.evals if job.curve.eval_id(point.conc) in kept_ids]
        jobs.append(job.model_copy(update={"points": tuple(points), "evals": tuple(evals)}))
    return plan.with_jobs(split_jobs(jobs, selection.split, per_point))


def _emptied_warnings(before: Plan, after: Plan) -> list[Finding]:
    if before.jobs and not after.jobs:
        return [COMMAND_LINE.warning("empty-plan", "the filters leave no job", "Loosen or drop them.")]
    return []
