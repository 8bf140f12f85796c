"""What all jobs of a run share, and the storing of their results."""

import os
from dataclasses import dataclass
from pathlib import Path

from sweepgate import __version__
from sweepgate.base.progress import Progress
from sweepgate.config.model import Model
from sweepgate.config.runners import BackendName, Runners, Site
from sweepgate.config.settings import Settings
from sweepgate.launch.reuse.key import ReuseKey
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.results.folder import RunFolder
from sweepgate.results.records import Provenance, Result
from sweepgate.results.server_notes import with_server_notes
from sweepgate.run.edits import edited
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.packages import measuring_packages
from sweepgate.run.power_demands import held_to_power, power_notes

_MOST_PATHS_SHOWN = 5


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
    # What results call the run that measured them. Default: the run folder.
    run_name: str | None = None
    # By task: the keys of the dry run that planned the sweep, which take the place of this machine's own.
    planned_keys: dict[str, ReuseKey] | None = None
    # False for an experiment, whose results are each other's controls, and stand for nothing else.
    is_reusable: bool = True
    # Of a resumed run: the planned tasks that were not selected this time. They keep their results, and do not run.
    unselected: frozenset[str] = frozenset()
    # Whether a later `--resume` is to take the repository as it is then.
    follows_work_tree: bool = False


class RunSpec(Model):
    """All that is needed to run a plan's jobs. It travels to a compute node as a file."""

    version: int = 1
    plan: Plan
    # The checkout that the scripts run from.
    root: Path
    # The run folder.
    folder: Path
    runners: Runners
    settings: Settings
    options: RunOptions
    # By task, as worked out where the run began.
    fingerprints: dict[str, str]
    # By job and then by path: the hashes of the files that it uses, at the run's beginning.
    files: dict[str, dict[str, str]]
    # Those of the files that the plan's commit lacks.
    uncommitted: frozenset[str] = frozenset()
    # By task, as worked out where the run began.
    reuse_keys: dict[str, ReuseKey] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Context:
    spec: RunSpec
    progress: Progress

    @property
    def folder(self) -> RunFolder:
        return RunFolder(self.spec.folder)

    @property
    def settings(self) -> Settings:
        return self.spec.settings

    @property
    def options(self) -> RunOptions:
        return self.spec.options

    def site(self, job: Job) -> Site:
        return self.spec.runners.site_of(job.runner, self.options.backend, job.curve, os.environ.get("RUNNER_NAME"))

    def gpus_per_node(self, job: Job) -> int | None:
        return self.spec.runners.hardware_of(job.runner).gpus_per_node

    def edited_files(self, job: Job) -> list[str]:
        return edited(self.spec.files.get(job.id, {}), self.spec.root)

    def require_unedited(self, job: Job) -> None:
        """Raises PhaseError for an edited shell script, whose commands are then not those that a result would name.

        An edit to any other file only marks the result, as it may be the set-up's own doing.
        """
        for path in self.edited_files(job):
            if path.endswith(".sh") or path == job.script:
                remedy = "use --resume, or --head-ref to run a copy"
                raise PhaseError("start", f"{path} was edited during the run; {remedy}")

    def save(
        self, job: Job, task: Point, outcome: Outcome, provenance: Provenance | None = None, *, replace: bool = True
    ) -> None:
        """Store a task's result, and announce it.

        `provenance` holds what the task's session knows, if it had one. What is true of the whole run is added here.
        """
        listing = job.curve.listing_at(task.conc)
        outcome = held_to_power(outcome, listing)
        provenance = provenance or Provenance()
        if notes := power_notes(outcome, listing):
            provenance = provenance.model_copy(update={"notes": (*(provenance.notes or ()), *notes)})

        result = Result(
            id=task.id,
            conc=task.conc,
            curve=job.curve,
            status=outcome.status,
            failure=outcome.failure,
            load=with_server_notes(outcome.load, job.curve) if outcome.load else None,
            power=outcome.power,
            accuracy=outcome.accuracy,
            default_kernels=outcome.default_kernels,
            provenance=self._completed(provenance, job, task),
        )
        self.folder.save(result, replace=replace)

        message = f"{task.id}: {outcome.status}"
        if outcome.failure:
            message += f": {outcome.failure.summary}"
        self.progress.event(message)

    def _completed(self, provenance: Provenance, job: Job, task: Point) -> Provenance:
        plan = self.spec.plan
        of_the_run: dict[str, object] = {
            "commit": plan.commit,
            "dirty": plan.dirty,
            "pr_link": plan.pr_link,
            "attempt": self.options.attempt,
            "backend": self.site(job).backend,
            "script": job.script,
            "driver": job.driver,
            "driver_reason": job.driver_reason,
            "fingerprint": self.spec.fingerprints[task.id],
            "run": self.options.run_name or str(self.spec.folder),
            "sweepgate": __version__,
            "packages": measuring_packages(),
        }
        # A server may read a file long after its start.
        edited_files = self.edited_files(job) if provenance.server else []
        uncommitted = sorted(self.spec.uncommitted.intersection(self.spec.files.get(job.id, ())))
        notes = [f"{path} was edited during the run" for path in edited_files]
        if uncommitted and not plan.dirty:
            notes.append(f"it used {', '.join(uncommitted[:_MOST_PATHS_SHOWN])}, which the commit lacks")
        if notes:
            of_the_run |= {"dirty": True, "notes": (*(provenance.notes or ()), *notes)}

        key = self.spec.reuse_keys.get(task.id)
        if key and key.for_driver == job.driver and not edited_files:
            key = key.with_image_id(provenance.image_id)
            of_the_run |= {"reuse_key": key.value, "reuse_parts": key.parts}
        return provenance.model_copy(update=of_the_run)
