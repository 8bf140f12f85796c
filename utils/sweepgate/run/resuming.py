"""`--resume`: what a run folder is to hold now, and which of its results still stand."""

from sweepgate.base.findings import usage_error
from sweepgate.config.project import Project
from sweepgate.config.settings import Settings
from sweepgate.launch.scripts import jobs_in
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job, Plan, merge_jobs
from sweepgate.results.folder import RunFolder
from sweepgate.results.records import Result
from sweepgate.run.drivers import driver_name
from sweepgate.run.gates import judged_again
from sweepgate.run.preflight import ResolvedJob
from sweepgate.selection.affected import slices_of


def at_work_tree(stored: Plan, project: Project) -> Plan:
    """The same points and evals, as the configs and scripts are now. A concurrency that was dropped is left out."""
    commit = project.git.find_commit("HEAD")
    plan = stored.with_jobs(_still_listed(_as_now(job, project), project) for job in stored.jobs)
    if stored.jobs and not plan.jobs:
        remedy = "Name a selection, or start another run without --resume."
        raise usage_error("the configs no longer have any of the run's concurrencies", remedy)
    return plan.model_copy(update={"commit": commit, "dirty": project.differs_from(commit)})


def with_the_rest(selected: Plan, stored: Plan, source: Project) -> Plan:
    """The selection, and all else that the folder had planned, so that no result drops out of the run."""
    selected_ids = {task.id for task in selected.tasks}
    rest = stored.with_jobs(job.keeping(lambda task: task.id not in selected_ids) for job in stored.jobs)
    if not rest.jobs:
        return selected
    jobs = merge_jobs([*(_as_now(job, source) for job in rest.jobs), *selected.jobs])
    return selected.model_copy(update={"jobs": tuple(jobs), "entries": selected.entries or stored.entries})


def standing_in(folder: RunFolder, resolved: list[ResolvedJob]) -> set[str]:
    """The ids of the tasks that need not run again."""
    standing = set()
    for _, steps in resolved:
        for step in steps:
            result = folder.result(step.task.id)
            if result and is_finished(result) and not is_outdated(result, step):
                standing.add(step.task.id)
    return standing


def failing_scores(folder: RunFolder, plan: Plan, kept: set[str], settings: Settings) -> dict[str, str]:
    """By task id, why a kept score fails today's gate."""
    reasons = {}
    for job in plan.jobs:
        for task in job.evals:
            result = folder.result(task.id) if task.id in kept else None
            if result and (failure := judged_again(result, job.curve, settings).failure):
                reasons[task.id] = failure.message
    return reasons


def is_outdated(result: Result, step: Step) -> bool:
    """Whether the recipe, or a file of the repository, is no longer what was measured.

    Unlike reuse, this does not look at the host. Whoever resumes a run says that it is the same run.
    """
    if result.provenance.fingerprint != step.fingerprint:
        return True
    parts = result.provenance.reuse_parts
    return bool(parts and step.reuse_key and step.reuse_key.has_other_files_than(parts))


def is_finished(result: Result) -> bool:
    """A score below its gate is an answer too."""
    return result.status == "ok" or result.is_scored


def _still_listed(job: Job, project: Project) -> Job:
    """Several entries of a search space can make up one curve."""
    listed: set[int] = set()
    for part in slices_of(project.catalog, job.config_key):
        if part.curve.id == job.curve.id:
            listed.update(part.concs)
    return job.keeping(lambda task: task.conc in listed)


def _as_now(job: Job, project: Project) -> Job:
    for part in slices_of(project.catalog, job.config_key):
        if part.curve.id == job.curve.id:
            now = jobs_in(project, [part], [part])[0]
            changes = {"curve": now.curve, "script": now.script, "driver": driver_name(now), "script_seconds": None}
            return job.model_copy(update=changes)
    message = f"the run has {job.curve.id}, which the configs no longer have, or not without a fault"
    raise usage_error(message, "Restore it, or start another run with --reuse in place of --resume.")
