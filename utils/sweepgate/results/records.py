"""What a run stores for each point and eval."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_serializer, field_validator

from sweepgate.config.model import Model
from sweepgate.config.signatures import Retry
from sweepgate.launch.command import Launch
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Plan
from sweepgate.results.loads import read_load
from sweepgate.results.loads.base import LoadResult
from sweepgate.results.metrics import Metrics
from sweepgate.results.scores import Score
from sweepgate.results.server_metrics import ServerMetrics

# ok: its numbers can be used. invalid: it ran, and they cannot. failed: it did not finish, or an eval scored too low.
# skipped: it was not tried.
Status = Literal["ok", "invalid", "failed", "skipped"]

_RETRY_ADVICE = {
    "no": "a retry will not help",
    "once": "one retry may help",
    "wait": "a later retry may help",
    "node": "another node may help",
}


class Diagnosis(Model):
    """What triage found in a log."""

    cause: str = "unknown"
    meaning: str | None = None
    retry: Retry = "no"
    out_of_memory: bool = False
    # The number and the text of the line that shows the cause.
    line: int | None = None
    quote: str | None = None
    # The log's last lines, if the cause is unknown.
    tail: tuple[str, ...] = ()

    @property
    def known(self) -> bool:
        return self.cause != "unknown"

    @property
    def summary(self) -> str:
        if not self.known:
            return "unknown cause"
        explained = f"{self.cause}: {self.meaning}" if self.meaning else self.cause
        return f"{explained} ({_RETRY_ADVICE[self.retry]})"


class Failure(Model):
    phase: str
    message: str
    # Relative to the run folder.
    log: str | None = None
    diagnosis: Diagnosis = Diagnosis()

    @property
    def summary(self) -> str:
        if self.diagnosis.known:
            return f"{self.message}; {self.diagnosis.summary}"
        return self.message


class Power(Model):
    """The energy of all GPUs over the measured window, or why it is not known."""

    joules: float | None = None
    seconds: float | None = None
    reasons: tuple[str, ...] = ()

    @property
    def watts(self) -> float | None:
        """Of all GPUs together, on average."""
        if self.joules and self.seconds:
            return self.joules / self.seconds
        return None


class Provenance(Model):
    """What was run, and where."""

    commit: str | None = None
    # The work tree had edits that the commit lacks.
    dirty: bool = False
    pr_link: str | None = None
    # Of the workflow run, if there was one.
    attempt: int = 1
    backend: str = "local"
    # Absent if the back end ran no container.
    image: str | None = None
    image_id: str | None = None
    script: str | None = None
    # In place of a script: the variant that served it, as `PATH[:SELECTOR]`.
    recipe: str | None = None
    # Who measured: sweepgate's client under `sweepgate` and `hosted`. The first release did not record it.
    driver: str | None = None
    # Why sweepgate did not measure.
    driver_reason: str | None = None
    # By role: the exact command, variables, overlays and patches.
    launches: dict[str, Launch] = Field(default_factory=dict)
    node: str | None = None
    # Equal for two results that measured the same thing.
    fingerprint: str | None = None
    # Results that name the same server were measured on one start of it.
    server: str | None = None
    # By phase: how long it took.
    seconds: dict[str, float] = Field(default_factory=dict)
    # Whether the probe found that the server's output makes sense. The first release did not record it.
    probed: bool | None = None
    # Why there was no probe.
    probe_skipped: str | None = None
    occupied_gpus: tuple[str, ...] = ()
    # Whatever else was noticed of the image, the server or the files, and makes no result invalid.
    notes: tuple[str, ...] | None = None
    retries: int = 0
    # The run folder or the workflow run that measured it.
    run: str | None = None
    # The key is absent if it may never be reused. Its parts tell what a later change has touched.
    reuse_key: str | None = None
    reuse_parts: dict[str, str] | None = None
    # Of a reused result: the run that really measured it, and the commit for which and the time at which it was last
    # taken. Its commit, node and time stay those of the measurement.
    reused_from: str | None = None
    reused_for: str | None = None
    reused_at: datetime | None = None
    # The version that measured it.
    sweepgate: str | None = None
    # By name: the versions of Python and of the packages that the load client and the evals run on.
    packages: dict[str, str] | None = None

    @property
    def speaks_for(self) -> str | None:
        """The commit whose run the result belongs to."""
        return self.reused_for if self.reused_from else self.commit

    @property
    def was_probed(self) -> bool:
        if self.probed is None:
            return "probe" in self.seconds
        return self.probed


class Result(Model):
    version: int = 1
    id: str
    conc: int
    status: Status
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # It stands before `load`, whose form depends on its workload.
    curve: Curve
    load: LoadResult | None = None
    power: Power | None = None
    accuracy: Score | None = None
    # GEMM shapes, as NxK with their table, for which aiter logged that it had no tuned kernel.
    default_kernels: tuple[str, ...] = ()
    failure: Failure | None = None
    provenance: Provenance = Provenance()

    @field_validator("load", mode="plain")
    @classmethod
    def _read_load(cls, load: Any, info: ValidationInfo) -> LoadResult | None:
        if load is None or isinstance(load, LoadResult):
            return load
        if "curve" not in info.data:
            raise ValueError("it cannot be read without the curve")
        return read_load(info.data["curve"].workload, load)

    @field_serializer("load")
    def _write_load(self, load: LoadResult | None) -> dict[str, Any] | None:
        return load.as_data() if load else None

    @property
    def is_eval(self) -> bool:
        return self.id.endswith("/eval")

    @property
    def is_scored(self) -> bool:
        """Whether this is an eval that ran to its end on a sound server, whether or not it passed."""
        return self.accuracy is not None and self.status != "invalid"

    @property
    def metrics(self) -> Metrics | None:
        """None unless this is a valid point, so that no figure of an invalid one can be shown by mistake."""
        if self.status != "ok" or not self.load:
            return None
        if not (self.power and self.power.watts):
            return self.load.metrics(self.curve)
        metrics = self.load.metrics(self.curve, self.power.joules)
        return replace(metrics, watts_per_gpu=round(self.power.watts / self.curve.gpus, 3))

    @property
    def server_metrics(self) -> ServerMetrics | None:
        """None unless this is a valid point, as for `metrics`."""
        return self.load.of_server if self.load and self.status == "ok" else None

    @property
    def notes(self) -> list[str]:
        """What a reader should know about a result, though it does not make it invalid."""
        notes = []
        if self.load:
            notes += [str(note) for note in self.load.notes]
        notes += self.provenance.occupied_gpus
        notes += self.provenance.notes or ()
        # A script that measures by itself is never probed, which need not be said of each of its points.
        if self.provenance.probe_skipped and self.provenance.launches:
            notes.append(f"the probe was skipped: {self.provenance.probe_skipped}")
        if self.accuracy:
            notes += self.accuracy.notes
        if self.default_kernels:
            notes.append(f"aiter used its default kernel for {', '.join(self.default_kernels)}")
        return notes


def usable_points(results: list[Result]) -> list[Result]:
    """The valid points, less those of a config that failed its accuracy gate: a fast wrong answer is no result."""
    wrong_configs = set()
    for result in results:
        if result.accuracy and result.status == "failed":
            wrong_configs.add(result.curve.config_key)

    points = []
    for result in results:
        if result.metrics and result.curve.config_key not in wrong_configs:
            points.append(result)
    return points


def publishable(results: list[Result], plan: Plan | None = None) -> list[Result]:
    """The valid points of the configs whose evals all passed, including those that `plan` has and `results` lack.

    This is stricter than `usable_points`. A verdict names an eval that gave no score beside the speeds, but an exported
    row is read without it.
    """
    unchecked_configs = set()
    passed_ids = set()
    for result in results:
        if result.is_eval and result.status == "ok":
            passed_ids.add(result.id)
        elif result.is_eval:
            unchecked_configs.add(result.curve.config_key)
    for job in plan.jobs if plan else ():
        if any(task.id not in passed_ids for task in job.evals):
            unchecked_configs.add(job.config_key)
    return [point for point in usable_points(results) if point.curve.config_key not in unchecked_configs]
