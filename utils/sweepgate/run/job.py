"""Runs one job here: starts its servers, measures its points, and stores a result for each, whatever happens."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from sweepgate.base.files import file_digest
from sweepgate.base.gpus import occupied, read_gpus
from sweepgate.base.logs import log_lines
from sweepgate.base.slurm import SlurmError
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job
from sweepgate.results.records import Failure, Provenance
from sweepgate.run.backends import backend_for
from sweepgate.run.backends.local import Local
from sweepgate.run.context import Context
from sweepgate.run.default_kernels import fallbacks
from sweepgate.run.drivers import driver_of
from sweepgate.run.failure import Found, PhaseError
from sweepgate.run.harvest import harvest
from sweepgate.run.self_driven import drive
from sweepgate.run.server import Server
from sweepgate.run.sessions import sessions
from sweepgate.run.starting import Starter
from sweepgate.run.steps import Bench, accuracy_of
from sweepgate.run.triage import invalidation, triage


def run_job(context: Context, job: Job, steps: list[Step]) -> None:
    pending, retries = {step.task: step for step in steps}, Counter[str]()
    while tasks := context.skip_beyond_memory(job, list(pending)):
        pending = {task: pending[task] for task in tasks}
        group = sessions(job, pending.values(), fresh_server=context.order.options.fresh_server)[0]
        session = Session(context, job, context.folder.new_server_folder(group[0].task.id), retries)
        session.run(group)
        for step in session.settled:
            del pending[step.task]
        time.sleep(session.pause)


@dataclass
class Session:
    """One start of a server, or one run of a self-driven script. It ends at the first failure."""

    context: Context
    job: Job
    logs: Path
    retries: Counter[str]
    settled: list[Step] = field(default_factory=list)
    pause: float = 0
    seconds: dict[str, float] = field(default_factory=dict)
    occupied: tuple[str, ...] = ()
    # How much of each log belongs to steps that are over.
    read_up_to: dict[Path, int] = field(default_factory=dict)

    def run(self, steps: list[Step]) -> None:
        context, job, self.at_stake = self.context, self.job, steps
        site = context.site(job)
        context.progress.event(f"{job.id}: starting, with logs in {self.logs}")
        # A failure is stored inside this block, so that no fault of the clean-up can take its place.
        with ExitStack() as stack:
            backend = Local(site) if driver_of(job).gets_own_nodes(job) else backend_for(site)
            self.starter = Starter(
                job, backend, backend.nodes(), context.settings.deadlines, self.logs, stack, self._status
            )
            idle = [] if driver_of(job).gets_own_nodes(job) else read_gpus()
            self.occupied = occupied(idle)
            for text in self.occupied:
                context.progress.event(f"{job.id}: warning: {text}")
            try:
                self._require_unchanged(steps[0])
                with self._timed("image"):
                    self.starter.fetch_image()
                if job.driver == "sweepgate":
                    self._serve(steps, Server(idle_gpus=idle if len(self.starter.nodes) == 1 else []))
                else:
                    self._drive(steps)
            except PhaseError as error:
                self._settle(self.at_stake, Found("failed", {}, str(error)), error.phase, error.log)
            except SlurmError as error:
                self._settle(self.at_stake, Found("failed", {}, str(error)), "queue")

    def _require_unchanged(self, step: Step) -> None:
        """A run from the work tree lasts hours, and its results name the commit and command of its beginning."""
        order = self.context.order
        for path in step.files:
            if file_digest(order.root / path) != order.files.get(path, step.files[path]):
                raise PhaseError(
                    "start", f"{path} was edited during the run; use --resume, or --head-ref to run a copy"
                )

    def _serve(self, steps: list[Step], server: Server) -> None:
        order, first = self.context.order, steps[0]
        with self._timed("start"):
            self.starter.serve(server, order.root, first, order.runners.hardware_of(self.job.runner).gpus_per_node)
        bench = Bench(self.job.curve, server, order.settings, order.root, self.context.progress)
        if first.client and first.client.probe:
            with self._timed("probe"):
                bench.probe(first)
        for step in steps:
            self.at_stake = [step]
            self.read_up_to = {process.log: process.log_size() for process in server.processes.values()}
            with self._timed(step.phase):
                found = bench.run(step, self.context.folder.point_folder(step.task.id))
            if found.status == "invalid":
                server.require_alive(step.phase, wait=0.5)
            if not self._settle([step], found, step.phase):
                return

    def _drive(self, steps: list[Step]) -> None:
        order, crash = self.context.order, None
        try:
            with self._timed(steps[0].phase):
                drive(self.starter, steps, order.root, self.context.site(self.job))
        except PhaseError as error:
            crash = error
        accuracy = accuracy_of(self.job.curve, order.settings, order.root)
        for index, step in enumerate(steps):
            found = harvest(self.job.curve, step, self.logs / "files", accuracy)
            # A crash belongs to the first concurrency without a good result, or else to the last.
            if crash and (found.status != "ok" or step is steps[-1]):
                self.at_stake = steps[index:]
                raise crash
            self._settle([step], found, step.phase)

    def _settle(self, steps: list[Step], found: Found, phase: str, log: Path | None = None) -> bool:
        """Store the steps' results, unless a retry can help. Returns whether the server can still be trusted."""
        settings = self.context.settings
        if not found.fault and (spoiled := invalidation(chain(*map(log_lines, self._logs())), settings.signatures)):
            found = Found("invalid", found.fields, spoiled)
        # A low score is an answer, not a fault of the server.
        answered = found.status == "ok" or (found.status == "failed" and "accuracy" in found.fields)
        failure = found.fault and (
            Failure(phase=phase, message=found.fault) if answered else self._diagnose(phase, found.fault, log)
        )
        if failure and self._will_retry(steps[0], failure):
            return False
        untuned = fallbacks(chain(*map(log_lines, self._logs())))
        fields = found.fields | {"default_kernels": [f"{s.n}x{s.k} ({s.table or 'unknown table'})" for s in untuned]}
        # Once the first is known to be out of memory, the others are skipped with that reason.
        for step in steps[:1] if failure and failure.diagnosis.out_of_memory else steps:
            self.context.record(
                self.job, step.task, found.status, self._provenance(step), failure=failure or None, **fields
            )
            self.settled.append(step)
        return answered

    def _will_retry(self, step: Step, failure: Failure) -> bool:
        """Another node is for the Slurm queue to find, or for `/ci retry`."""
        policy, advice = self.context.settings.retries, failure.diagnosis.retry
        if self.retries[step.task.id] >= {"once": min(policy.most, 1), "wait": policy.most}.get(advice, 0):
            return False
        self.retries[step.task.id] += 1
        self.pause = policy.pause if advice == "wait" else 0
        self.context.progress.event(f"{step.task.id}: retrying after {failure.summary}")
        return True

    def _logs(self) -> list[Path]:
        """A self-driven script's own output repeats its server's, so the server's log comes first."""
        written = (path for path in (self.logs / "files").rglob("*") if path.suffix in (".log", ".out", ".err"))
        return [*sorted(written), *sorted(self.logs.glob("*.log"), reverse=True)]

    def _diagnose(self, phase: str, message: str, first: Path | None) -> Failure:
        signatures = self.context.settings.signatures
        found = {
            log: triage(log_lines(log, self.read_up_to.get(log, 0)), signatures, starting=phase == "start")
            for log in dict.fromkeys([first, *self._logs()])
            if log
        }
        log = next((log for log, diagnosis in found.items() if diagnosis.known), next(iter(found), self.logs))
        diagnosis = found.get(log)
        if not (diagnosis and diagnosis.known):  # such as an error that the server sent and did not log
            said = triage([(0, message)], signatures)
            diagnosis = said.model_copy(update={"line": None}) if said.known or not diagnosis else diagnosis
        if diagnosis.out_of_memory and self.occupied:
            blame = {"cause": "gpu-occupied", "meaning": self.occupied[0], "retry": "node", "out_of_memory": False}
            diagnosis = diagnosis.model_copy(update=blame)
        return Failure(
            phase=phase, message=message, log=str(log.relative_to(self.context.folder.path)), diagnosis=diagnosis
        )

    def _provenance(self, step: Step) -> Provenance:
        images = self.starter.images
        return Provenance(
            image=self.job.curve.image if images or driver_of(self.job).gets_own_nodes(self.job) else None,
            image_id=" ".join(sorted(set(images.values()))) or None,
            launches=step.launches,
            node=",".join(node.name for node in self.starter.nodes),
            occupied_gpus=self.occupied,
            server=self.logs.name,
            seconds=dict(self.seconds),
            retries=self.retries[step.task.id],
        )

    def _status(self, text: str) -> None:
        self.context.progress.status(f"{self.job.id}: {text}")

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[phase] = round(time.monotonic() - started, 3)
