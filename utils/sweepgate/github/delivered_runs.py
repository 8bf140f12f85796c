"""The results that a workflow's jobs delivered, as a run whose logs a reader can find."""

from collections.abc import Mapping

from sweepgate.base.files import file_name
from sweepgate.github.paired_results import Repeat
from sweepgate.github.result_artifacts import OF_A_JOB
from sweepgate.github.workflow import Workflow
from sweepgate.plan.jobs import Plan
from sweepgate.render.answer import Answer
from sweepgate.results.delivery import Delivery
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.results.runs import Run


def run_of_sweep(plan: Plan, delivery: Delivery) -> Run:
    jobs = {task.id: job.id for job in plan.jobs for task in job.tasks}
    return _with_artifacts(fresh_run(plan, delivery.results, "head"), delivery, jobs, inside="")


def run_of_repeat(repeat: Repeat) -> Run:
    run = fresh_run(repeat.plan, repeat.delivery.results, repeat.name)
    return _with_artifacts(run, repeat.delivery, repeat.head_jobs, inside=f"{repeat.name}/")


def _with_artifacts(run: Run, delivery: Delivery, jobs: Mapping[str, str], inside: str) -> Run:
    """Each log's path starts with its job's artifact, as the workflow names it."""
    logs = {}
    for result in delivery.results:
        # The log of a reused result is with the run that measured it.
        if result.id in run.logs and not result.provenance.reused_from:
            artifact = f"{OF_A_JOB}{file_name(jobs[result.id])}-{result.provenance.attempt}"
            logs[result.id] = f"{artifact}/{inside}{run.logs[result.id]}"
    return run.model_copy(update={"logs": logs})


def advice_on_logs(workflow: Workflow, answer: Answer) -> list[str]:
    if not any(line.log for line in answer.all_lines):
        return []
    return [f"A log's path starts with its artifact, which `gh run download {workflow.run_id} --name NAME` fetches."]
