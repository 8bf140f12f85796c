"""The script starts the server and measures it too, as InferenceX's scripts do. We judge the files that it leaves."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from sweepgate.base.files import digest
from sweepgate.base.findings import InputError, Place
from sweepgate.launch.scripts import short_script_name
from sweepgate.launch.steps import Resolver, Step
from sweepgate.launch.variables import TABLE_VARIABLE
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.workloads.agentic import LOADER_PREFIX
from sweepgate.run.drivers.protocol import RequireClient
from sweepgate.run.sharing import group_by_variables

if TYPE_CHECKING:
    from sweepgate.run.context import Context
    from sweepgate.run.session import Session

_TRACES_VARIABLE = "TRACES"


class ScriptDriver:
    needs_script = True
    is_recorded = False

    def gets_own_nodes(self, job: Job) -> bool:
        """InferenceX's multi-node scripts submit a Slurm job of their own."""
        return bool(job.curve.workers)

    def script_label(self, job: Job) -> str:
        """Only a dry run can tell whether a script is hosted."""
        kind = "self-driven" if self.why_never_hosted(job) else "InferenceX style"
        return f"{short_script_name(job)} ({kind})"

    def resolve(self, resolver: Resolver, job: Job, task: Point) -> Step:
        if self.needs_script:
            resolver.require_script(job)
        reason = self.why_never_hosted(job)
        if reason:
            # One run of such a script either times points or evaluates, and is told only of that kind.
            same_kind = job.evals if task.is_eval else job.points
            step = resolver.unrecorded_step(job, task, [other.conc for other in same_kind])
            step = replace(step, why_self_driven=reason)
        else:
            step = resolver.unchanged_step(job, task)
        _require_table_is_read(resolver, job, step)
        if step.why_self_driven and _has_own_traces(job, step) and not _reads(_TRACES_VARIABLE, resolver, job, step):
            raise _traces_error(job, step.why_self_driven)
        return step

    def why_never_hosted(self, job: Job) -> str | None:
        """What is known without a dry run."""
        if job.curve.driver:
            return "its config has `driver: script`"
        if job.curve.workers:
            return "a multi-node script submits its own Slurm job"
        return job.driver_reason  # as found where the run began

    def settle(self, job: Job, steps: list[Step], require_client: RequireClient | None) -> tuple[Job, list[Step]]:
        """A job is hosted if all of its steps can be, so that one client measures the whole curve."""
        reason = _why_not_hosted(job, steps, require_client)
        if reason and any(step.client and _has_own_traces(job, step) for step in steps):
            raise _traces_error(job, reason)
        if reason:
            driver = "script" if job.driver == "hosted" else job.driver
            self_driven = job.model_copy(update={"driver": driver, "driver_reason": reason})
            return self_driven, [replace(step, client=None) for step in steps]

        hosted_steps = []
        for step in steps:
            recorded = [[recording.launch.as_data(), recording.client] for recording in step.recordings.values()]
            hosted_steps.append(replace(step, fingerprint=digest([step.fingerprint, recorded])))
        return job.model_copy(update={"driver": "hosted"}), hosted_steps

    def group(self, steps: list[Step], *, fresh_server: bool) -> list[list[Step]]:
        """The script decides when it starts a server, so `fresh_server` cannot be honoured."""
        return group_by_variables(steps)

    def prepare(self, context: "Context", job: Job, steps: list[Step]) -> None:
        """The script brings its own client."""

    def run(self, session: "Session", steps: list[Step]) -> None:
        from sweepgate.run.self_driven import run_self_driven

        run_self_driven(session, steps)


def _why_not_hosted(job: Job, steps: list[Step], require_client: RequireClient | None) -> str | None:
    for step in steps:
        if step.why_self_driven:
            return step.why_self_driven
    if not require_client:
        return None
    try:
        for step in steps:
            require_client(job, step)
    except InputError as error:
        # The script's own client runs in the image, where it may well have what is missing here.
        return f"our client cannot run here: {error.findings[0].message}"
    return None


def _require_table_is_read(resolver: Resolver, job: Job, step: Step) -> None:
    """Only `serve` acts on the variable. Without it the stock tables would be measured under the new table's name."""
    if not step.variables.get(TABLE_VARIABLE) or _reads(TABLE_VARIABLE, resolver, job, step):
        return
    message = f"{job.config_key} sets {TABLE_VARIABLE}, which only a script that sources sweepgate.sh acts on"
    remedy = "Convert the script, or have it export aiter's AITER_CONFIG_ variable itself."
    raise InputError(Place(job.script or job.config_key, 1).error("unused-setting", message, remedy))


def _has_own_traces(job: Job, step: Step) -> bool:
    """InferenceX's library takes the name of a loader, and no other traces."""
    traces = job.curve.workload.traces
    return bool(traces and not traces.startswith(LOADER_PREFIX) and not step.task.is_eval)


def _traces_error(job: Job, why_self_driven: str) -> InputError:
    message = (
        f"{job.config_key} names the traces `{job.curve.workload.traces}`, which its script would not replay: "
        f"it measures by itself, because {why_self_driven}"
    )
    remedy = f"Remove that cause, have the script read ${_TRACES_VARIABLE}, or name one of InferenceX's loaders."
    return InputError(Place(job.script or job.config_key, 1).error("unused-setting", message, remedy))


def _reads(variable: str, resolver: Resolver, job: Job, step: Step) -> bool:
    """Whether the script, or a file that it uses, names the variable."""
    for path in {*step.files, *filter(None, [job.script])}:
        is_ours = path.endswith("sweepgate.sh")
        if not is_ours and re.search(rf"\b{variable}\b".encode(), (resolver.root / path).read_bytes()):
            return True
    return False
