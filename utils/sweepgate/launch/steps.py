"""Which of a job's points share a server. A session is one server start and what is measured on it."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweepgate.base.files import digest, file_digest
from sweepgate.base.findings import COMMAND_LINE, InputError
from sweepgate.config.runners import BackendName, Runners
from sweepgate.config.tree import Tree
from sweepgate.launch.client import Client, client_for
from sweepgate.launch.command import Launch
from sweepgate.launch.content import files_used
from sweepgate.launch.placement import ROUTER, SERVER, has_router, seats
from sweepgate.launch.recording import Recording, dry_run
from sweepgate.launch.scripts import missing_script
from sweepgate.launch.variables import role_variables, script_variables
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.recipe import recipe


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
    # The hash of each of those files.
    files: dict[str, str]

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
    backend: BackendName | None = None
    # With it, fingerprints also cover the files that a script only names.
    tree: Tree | None = None

    def step(self, job: Job, task: Point) -> Step:
        if job.driver != "launcher" and not job.script:
            raise InputError(missing_script(job.curve, self.runners, COMMAND_LINE))
        site, hardware = self.runners.site_of(job.runner, self.backend), self.runners.hardware_of(job.runner)
        variables = site.env | script_variables(job, task, hardware, self.host.get("RUNNER_NAME") or "local")
        host = {} if "docker" in (site.backend, site.runs_container and site.container) else self.host
        roles = _roles(job, hardware.gpus_per_node)
        recordings = {role: self.record(job, task, variables | extra, host) for role, extra in roles.items()}
        client = client_for(job.curve, task, list(recordings.values())[-1], self.root) if recordings else None
        uses = {path for recording in recordings.values() for path in recording.uses}
        uses |= files_used(job.script, self.tree) if job.script and self.tree else set()
        files = {path: file_digest(self.root / path) for path in uses}
        acts = {role: [recording.launch.as_data(), recording.client] for role, recording in recordings.items()}
        where = [site.runs_container, site.env]
        return Step(
            task, variables, recordings, client, digest([recipe(job.curve), task.conc, acts, files, where]), files
        )

    def record(self, job: Job, task: Point, variables: dict[str, str], host: Mapping[str, str]) -> Recording:
        assert job.script
        try:
            return dry_run(self.root, job.script, variables, host)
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


def _roles(job: Job, gpus_per_node: int | None) -> dict[str, dict[str, str]]:
    """The script's extra variables in each of its roles. The client talks to the last."""
    curve = job.curve
    if job.driver != "sweepgate":
        return {}
    if not curve.workers:
        return {SERVER: {}}
    found = {seat.role: role_variables(curve, seat) for seat in seats(curve, gpus_per_node) if not seat.node_rank}
    urls = {f"{role.upper()}_URLS": f"${role.upper()}_URLS" for role in curve.workers}
    return found | ({ROUTER: {"ROLE": ROUTER, **urls}} if has_router(curve) else {})
