"""What all jobs of a run share, and the recording of their results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweepgate import __version__
from sweepgate.base.progress import Progress
from sweepgate.config.model import Model
from sweepgate.config.runners import BackendName, Runners, Site
from sweepgate.config.settings import Settings
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.results.folder import RunFolder
from sweepgate.results.records import Failure, Provenance, Result, Status


class RunOptions(Model):
    fresh_server: bool = False
    backend: BackendName | None = None
    parallel: int = 1
    resume: bool = False
    start_timeout: float | None = None
    # By curve: the Slurm nodes that it must run on.
    nodes: dict[str, str] = {}  # noqa: RUF012
    # Of the workflow run, if there is one.
    attempt: int = 1


class Order(Model):
    """All that is needed to run jobs. It travels to a compute node as a file."""

    version: int = 1
    plan: Plan
    root: Path
    folder: Path
    runners: Runners
    settings: Settings
    options: RunOptions
    # By task, as worked out where the run began.
    fingerprints: dict[str, str]
    # By path: the hash that the fingerprints rest on.
    files: dict[str, str]


@dataclass(frozen=True)
class Context:
    order: Order
    progress: Progress

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.order.folder)

    @property
    def settings(self) -> Settings:
        return self.order.settings

    def site(self, job: Job) -> Site:
        return self.order.runners.site_of(job.runner, self.order.options.backend)

    def record(self, job: Job, task: Point, status: Status, how: Provenance | None = None, **found: Any) -> None:
        plan = self.order.plan
        known = {
            "commit": plan.commit,
            "dirty": plan.dirty,
            "pr_link": plan.pr_link,
            "attempt": self.order.options.attempt,
        }
        known |= {"backend": self.site(job).backend, "script": job.script, "sweepgate": __version__}
        provenance = (how or Provenance()).model_copy(update=known | {"fingerprint": self.order.fingerprints[task.id]})
        result = Result(id=task.id, conc=task.conc, status=status, provenance=provenance, curve=job.curve, **found)
        self.folder.save(result)
        self.progress.event(f"{task.id}: {status}" + (f": {result.failure.summary}" if result.failure else ""))

    def skip_beyond_memory(self, job: Job, tasks: list[Point]) -> list[Point]:
        """Skip what lies above a concurrency at which this curve ran out of memory. Returns the rest."""
        siblings = (other for other in self.order.plan.jobs if other.curve.id == job.curve.id)
        results = [result for other in siblings for point in other.points if (result := self.folder.result(point.id))]
        limit = min((r.conc for r in results if r.failure and r.failure.diagnosis.out_of_memory), default=None)
        if limit is None:
            return tasks
        worked = max((result.conc for result in results if result.status == "ok"), default=None)
        message = f"concurrency {limit} ran out of memory"
        message += f"; the highest that worked is {worked}" if worked else "; none worked"
        for task in (task for task in tasks if task.conc >= limit):
            self.record(job, task, "skipped", failure=Failure(phase="start", message=message))
        return [task for task in tasks if task.conc < limit]
