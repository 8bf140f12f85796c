"""A session is one start of a server, or one run of a self-driven script, and the steps that are done on it.

It is what a driver works with: it starts processes, times phases, and turns outcomes into stored results.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sweepgate.base.gpus import Reading, occupied
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job, Point
from sweepgate.results.records import Failure, Provenance
from sweepgate.run.context import Context
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.processes import Processes
from sweepgate.run.retries import RetryBudget
from sweepgate.run.session_logs import SessionLogs


@dataclass
class Session:
    context: Context
    job: Job
    processes: Processes
    logs: SessionLogs
    retries: RetryBudget
    # Whether the job's script or launcher asks a cluster for its nodes itself.
    gets_own_nodes: bool
    # This machine's GPUs before anything was started. Empty if the job does not run on them.
    idle_gpus: list[Reading]

    # The tasks that have their result.
    finished: set[Point] = field(default_factory=set)
    # Whether the probe found that the server's output makes sense.
    probed: bool = False
    # Why there was no probe.
    probe_skipped: str | None = None
    # What was noticed of the server, for each of its results.
    notes: list[str] = field(default_factory=list)
    # How long to wait before the next session, for a retry that needs time.
    pause_seconds: float = 0
    # By phase: how long it took, the last time.
    _seconds: dict[str, float] = field(default_factory=dict)

    @property
    def occupied_gpus(self) -> tuple[str, ...]:
        """A warning for each GPU that something else was using before the start."""
        return occupied(self.idle_gpus)

    def show_status(self, text: str) -> None:
        self.processes.show_status(text)

    @contextmanager
    def timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self._seconds[phase] = round(time.monotonic() - started, 3)

    def finish(self, step: Step, outcome: Outcome) -> bool:
        """Store a step's outcome, unless a retry can help. Returns whether the server can be trusted with more."""
        if not outcome.failure:
            reason = self.logs.invalidation()
            if reason:
                outcome = outcome.invalidated(step.phase, reason)
        if outcome.is_conclusive:
            self._store([step], outcome)
            return True
        self._retry_or_store([step], outcome)
        return False

    def fail(self, steps: list[Step], error: PhaseError) -> None:
        """Store the error as the result of all the steps, unless a retry can help."""
        self._retry_or_store(steps, Outcome.failed(error.phase, str(error)), error.log)

    def _retry_or_store(self, steps: list[Step], outcome: Outcome, log: Path | None = None) -> None:
        """A step is retried by storing nothing for it: it is then still to be done, and gets a new session."""
        assert outcome.failure
        failure = self._diagnosed(outcome.failure, log)
        advice = failure.diagnosis.retry
        first_task = steps[0].task
        if self.retries.take(first_task, advice):
            self.pause_seconds = self.retries.pause_seconds(advice)
            self.context.progress.event(f"{first_task.id}: retrying after {failure.summary}")
            return
        if failure.diagnosis.out_of_memory:
            # Once the first is known to be out of memory, the others are skipped with that reason.
            steps = steps[:1]
        self._store(steps, replace(outcome, failure=failure))

    def _diagnosed(self, failure: Failure, first_log: Path | None) -> Failure:
        log, diagnosis = self.logs.diagnose(failure.phase, failure.message, first_log)
        if diagnosis.out_of_memory and self.occupied_gpus:
            # Something else held the memory, so the point may well fit on a free node.
            correction = {
                "cause": "gpu-occupied",
                "meaning": self.occupied_gpus[0],
                "retry": "node",
                "out_of_memory": False,
            }
            diagnosis = diagnosis.model_copy(update=correction)
        return Failure(
            phase=failure.phase,
            message=failure.message,
            log=str(log.relative_to(self.context.folder.path)),
            diagnosis=diagnosis,
        )

    def _store(self, steps: list[Step], outcome: Outcome) -> None:
        outcome = replace(outcome, default_kernels=self.logs.default_kernels())
        for step in steps:
            self.context.save(self.job, step.task, outcome, self._provenance(step))
            self.finished.add(step.task)

    def _provenance(self, step: Step) -> Provenance:
        image_ids = sorted(set(self.processes.images.values()))
        # A job that gets its own nodes also starts its own container.
        used_image = bool(image_ids) or self.gets_own_nodes
        unapplied = [finding.message.removeprefix(f"{self.job.config_key}: ") for finding in step.unapplied]
        return Provenance(
            recipe=step.variant,
            image=self.job.curve.image if used_image else None,
            image_id=" ".join(image_ids) or None,
            # A script that measures by itself may have done otherwise than in its dry run.
            launches=step.launches if step.client else {},
            node=",".join(node.name for node in self.processes.nodes),
            probed=self.probed,
            probe_skipped=self.probe_skipped,
            occupied_gpus=self.occupied_gpus,
            notes=(*self.processes.image_notes, *self.notes, *unapplied) or None,
            server=self.logs.folder.name,
            seconds=dict(self._seconds),
            retries=self.retries.used_by(step.task),
        )
