"""Which of a job's points share a server. A session is one server start and what is measured on it."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweepgate.config.runners import Runners
from sweepgate.files import digest
from sweepgate.findings import COMMAND_LINE, InputError
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.launch import Launch
from sweepgate.plan.matrix import recipe
from sweepgate.plan.scripts import missing_script
from sweepgate.run.client_options import Client, client_for
from sweepgate.run.dry_run import Recording, dry_run
from sweepgate.run.variables import role_variables, script_variables

SERVER = "server"


@dataclass(frozen=True)
class Step:
    """A point or an eval, with what its script would do for it."""

    task: Point
    variables: dict[str, str]
    # By role. Empty for a script that drives itself, which is never dry-run.
    recordings: dict[str, Recording]
    client: Client | None
    # Covers the recipe, the script and the files it uses: equal fingerprints measure the same thing.
    fingerprint: str

    @property
    def phase(self) -> str:
        return "eval" if self.task.is_eval else "measure"

    @property
    def launches(self) -> dict[str, Launch]:
        return {role: recording.launch for role, recording in self.recordings.items()}


@dataclass(frozen=True)
class Resolver:
    """Dry-runs the scripts of a checkout."""

    root: Path
    runners: Runners
    host: Mapping[str, str] = field(default_factory=dict)

    def step(self, job: Job, task: Point) -> Step:
        if job.driver != "launcher" and not job.script:
            raise InputError(missing_script(job.curve, self.runners, COMMAND_LINE))
        variables = script_variables(job, task, self.runners.hardware_of(job.runner))
        recordings = {role: self.record(job, task, variables | extra) for role, extra in roles(job).items()}
        client = client_for(job.curve, task, list(recordings.values())[-1]) if recordings else None
        uses = {path for recording in recordings.values() for path in recording.uses} or {job.script or ""}
        files = {path: hashlib.sha256((self.root / path).read_bytes()).hexdigest() for path in uses if path}
        acts = {role: [r.launch.as_data(), r.client] for role, r in recordings.items()}
        return Step(task, variables, recordings, client, digest([recipe(job.curve), task.conc, acts, files]))

    def record(self, job: Job, task: Point, variables: dict[str, str]) -> Recording:
        assert job.script
        try:
            return dry_run(self.root, job.script, variables, self.host)
        except InputError as error:
            guarded = (
                replace(f, message=f"{task.id}: {f.message}") if f.rule == "guard" else f for f in error.findings
            )
            raise InputError(*guarded) from None

    def all_steps(self, jobs: Sequence[Job]) -> list[list[Step | InputError]]:
        """For each job, each task's step, or why it has none."""

        def attempt(job: Job, task: Point) -> Step | InputError:
            try:
                return self.step(job, task)
            except InputError as error:
                return error

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            futures = [[pool.submit(attempt, job, task) for task in job.tasks] for job in jobs]
        return [[future.result() for future in of_job] for of_job in futures]


def roles(job: Job) -> dict[str, dict[str, str]]:
    """How often the script runs for one deployment, and with which extra variables. The client talks to the last."""
    if job.driver != "sweepgate":
        return {}
    if not job.curve.workers:
        return {SERVER: {}}
    staffed = [role for role, worker in job.curve.workers.items() if worker.num_worker]
    urls = {f"{role.upper()}_URLS": f"${role.upper()}_URLS" for role in job.curve.workers}
    found = {role: role_variables(job.curve, role) for role in staffed}
    return found | ({"router": role_variables(job.curve, "router") | urls} if job.curve.disagg else {})


def sessions(steps: Iterable[Step], *, fresh_server: bool = False) -> list[list[Step]]:
    """Neighbours share a server if it is the same. Evals come last on the server that timed their point."""
    groups: list[list[Step]] = []
    for step in steps:
        timed_on = [group for group in groups if any(other.task.conc == step.task.conc for other in group)]
        group = (timed_on if step.task.is_eval else []) or ([] if fresh_server else groups[-1:])
        if step.recordings and group and group[0][0].launches == step.launches:
            group[0].append(step)
        else:
            groups.append([step])
    return groups
