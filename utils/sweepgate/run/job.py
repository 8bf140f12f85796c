"""Runs one job: starts its servers, measures its points, and stores a result for each, whatever happens."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sweepgate import __version__
from sweepgate.config.settings import Settings
from sweepgate.plan.jobs import Job, Plan
from sweepgate.results.folder import RunFolder
from sweepgate.results.records import Failure, Provenance, Result, Status
from sweepgate.run.failure import PhaseError
from sweepgate.run.progress import Progress
from sweepgate.run.server import serving
from sweepgate.run.sessions import Resolver, Step, sessions
from sweepgate.run.steps import Bench


@dataclass(frozen=True)
class Context:
    """What all jobs of a run share."""

    plan: Plan
    folder: RunFolder
    resolver: Resolver
    settings: Settings
    progress: Progress
    fresh_server: bool = False
    attempt: int = 1


@dataclass
class JobRun:
    context: Context
    job: Job
    pending: list[Step]
    logs: Path = Path()
    seconds: dict[str, float] = field(default_factory=dict)

    def run(self) -> None:
        while self.pending:
            self._run_session(sessions(self.pending, fresh_server=self.context.fresh_server)[0])

    def _run_session(self, steps: list[Step]) -> None:
        context, first = self.context, steps[0]
        assert self.job.script and first.client
        self.logs, self.seconds = context.folder.new_server_folder(first.task.id), {}
        context.progress.event(f"{self.job.id}: starting the server, log in {self.logs / 'server.log'}")
        at_stake = steps
        try:
            with serving(context.resolver.root, self.job.script, first.variables, self.logs) as server:
                with self._timed("start"):
                    waiting = f"{self.job.id}: waiting for the server"
                    deadline = context.settings.deadlines.start
                    server.wait_until_healthy(
                        first.client.health_route, deadline, lambda: context.progress.status(waiting)
                    )
                bench = Bench(self.job.curve, server, context.settings, context.resolver.root, context.progress)
                if first.client.probe:
                    with self._timed("probe"):
                        bench.probe(first)
                for step in steps:
                    at_stake = [step]
                    with self._timed(step.phase):
                        found = bench.run(step, context.folder.point_folder(step.task.id))
                    if found.status == "invalid":
                        server.require_alive(step.phase, wait=0.5)
                    self._finish(
                        step,
                        found.status,
                        **found.fields,
                        failure=found.fault and self._failure(step.phase, found.fault),
                    )
                    if found.status == "invalid":
                        return
        except PhaseError as error:
            for step in at_stake:
                self._finish(step, "failed", failure=self._failure(error.phase, str(error)))

    def _failure(self, phase: str, message: str) -> Failure:
        log = self.logs / "server.log"
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        relative = str(log.relative_to(self.context.folder.path))
        return Failure(phase=phase, message=message, log=relative, quote=lines[-1][:300] if lines else None)

    def _finish(self, step: Step, status: Status, **found: Any) -> None:
        context, plan = self.context, self.context.plan
        provenance = Provenance(
            commit=plan.commit,
            dirty=plan.dirty,
            pr_link=plan.pr_link,
            attempt=context.attempt,
            script=self.job.script,
            launches=step.launches,
            node=socket.gethostname(),
            fingerprint=step.fingerprint,
            server=self.logs.name,
            seconds=self.seconds,
            sweepgate=__version__,
        )
        task = step.task
        result = Result(id=task.id, conc=task.conc, status=status, provenance=provenance, curve=self.job.curve, **found)
        self.context.folder.save(result)
        self.pending.remove(step)
        self.context.progress.event(f"{task.id}: {status}")

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[phase] = round(time.monotonic() - started, 3)
