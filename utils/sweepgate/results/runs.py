"""Measurements in one form, whether they come from a run folder, another tool's file or history."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import (
    AwareDatetime,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
)

from sweepgate.config.model import Model
from sweepgate.results.metrics import Metrics
from sweepgate.results.records import Result
from sweepgate.results.scores import Score
from sweepgate.results.server_metrics import ServerMetrics
from sweepgate.results.stored_metrics import as_columns, from_columns
from sweepgate.results.traffic import REPLAYED_WORKLOADS, Traffic

# The layout of a load client's raw file, which names no GPUs. Its "per GPU" figures are those of the whole server.
WHOLE_SERVER = "whole-server"


class Setup(Model):
    """What a curve is, as far as a result row tells. Rows have no ids, so they are matched by this."""

    model: str
    model_prefix: str | None = None
    runner: str
    gpu: str
    engine: str
    precision: str
    # As a curve's id spells them, such as `8k1k` and `tp8-mtp`.
    workload: str
    layout: str

    @property
    def is_replay(self) -> bool:
        return self.workload in REPLAYED_WORKLOADS

    def name(self, *, by_prefix: bool = True) -> str:
        """A name in the shape of a curve's id. Old rows have no model prefix, and can be matched only without it."""
        model = self.model
        if by_prefix and self.model_prefix:
            model = self.model_prefix
        if self.layout == WHOLE_SERVER:
            return f"{model}/{self.workload}/{self.layout}"
        config = "-".join([model, self.precision, self.runner.removeprefix("cluster:"), self.engine])
        return f"{config}/{self.workload}/{self.layout}"


class Origin(Model):
    """Where a reused measurement was really made. A result row tells only the run."""

    run: str
    commit: str | None = None
    time: AwareDatetime | None = None


class Details(Model):
    """The circumstances of a measurement. Whatever its source does not tell is absent."""

    image: str | None = None
    node: str | None = None
    # Who measured, and how.
    method: str | None = None
    gpus: int | None = None
    # The GPU of each role, where prefill and decode workers name theirs.
    worker_gpus: str | None = None
    # A digest of what a curve's id does not show, such as its variables; and the digests of its siblings.
    variant: str | None = None
    siblings: tuple[str, ...] = ()
    # It is known that nothing checked the server's output for garbage.
    unprobed: bool = False
    # What the server said of itself over the timed window.
    server_metrics: ServerMetrics | None = None
    # The requests that completed, where a file does not say how many were sent. It is then the only sign of failures.
    completed: int | None = None
    # Of a replay: what it sent.
    traffic: Traffic | None = None
    # Of KV offloading: what the layout does not show.
    offload_version: str | None = None
    offload_gb: int | None = None
    # Only a reused measurement has one.
    origin: Origin | None = None


# A verdict asks for a measurement's figures again for each metric.
@lru_cache(maxsize=10_000)
def _without_last_digits(*figures: float | None) -> tuple[str, ...]:
    """A change of units on the way may have cost those."""
    return tuple(f"{figure or 0:.9g}" for figure in figures)


class Measurement(Model):
    """One point or eval of one run."""

    # Rows of an `agg_bmk.json` have none.
    curve_id: str | None = None
    setup: Setup
    conc: int
    is_eval: bool = False
    # Only a valid point has any.
    metrics: Metrics | None = Field(None, exclude=True)
    accuracy: Score | None = None
    # Why it has no figures or failed its gate, and the log line that shows it.
    problem: str | None = None
    quote: str | None = None
    notes: tuple[str, ...] = ()
    # Equal for two measurements of an unchanged recipe.
    fingerprint: str | None = None
    command: str | None = None
    server: str | None = None
    # By phase: how long it took.
    seconds: dict[str, float] = Field(default_factory=dict)
    # History keeps these in a file of their own.
    details: Details = Field(Details(), exclude=True)

    @field_validator("metrics", mode="plain")
    @classmethod
    def _read_metrics(cls, metrics: Any, info: ValidationInfo) -> Metrics | None:
        """Keep only what history stores, so that a measurement equals itself after it was stored."""
        if metrics is None:
            return None
        if isinstance(metrics, dict):
            metrics = from_columns(metrics) or Metrics()
        if not isinstance(metrics, Metrics):
            raise ValueError("expected figures by name")
        # Only a replay is judged by p90. A run's name depends on its figures, so the others' must not gain one.
        if "setup" in info.data and not info.data["setup"].is_replay:
            metrics = metrics.without("p90")
        return from_columns(as_columns(metrics))

    @model_serializer(mode="wrap")
    def _write_metrics(self, write_fields: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """The stored form has `metrics` even if there are none. A run's name depends on that form."""
        data: dict[str, Any] = write_fields(self)
        data["metrics"] = as_columns(self.metrics or Metrics())
        return data

    @property
    def curve(self) -> str:
        return self.curve_id or self.setup.name()

    @property
    def config_key(self) -> str | None:
        if not self.curve_id:
            return None
        return self.curve_id.rpartition(f"/{self.setup.workload}/")[0] or self.curve_id

    @property
    def figures(self) -> tuple[str, ...]:
        """Equal for two copies of one measurement, whichever files they came through."""
        metrics = self.metrics or Metrics()
        telling = [
            metrics.total_tokens_per_gpu_second or metrics.output_tokens_per_gpu_second,
            metrics.ttft_seconds.median or metrics.ttft_seconds.mean,
            metrics.tpot_seconds.median or metrics.tpot_seconds.mean,
            metrics.ttft_seconds.p99,
            metrics.tpot_seconds.p99,
        ]
        if self.setup.is_replay:
            telling += [metrics.output_tokens_per_gpu_second, metrics.ttft_seconds.p90, metrics.tpot_seconds.p90]
        return _without_last_digits(*telling)

    @property
    def marks(self) -> set[Hashable]:
        """Two copies of one measurement share a mark. A score has no figures, and a result row names no server."""
        marks: set[Hashable] = set()
        if self.metrics:
            marks.add((self.conc, self.figures))
        if self.server:
            marks.add((self.conc, self.is_eval, self.server))
        return marks

    @property
    def reused_from(self) -> str | None:
        return self.details.origin.run if self.details.origin else None

    @property
    def id(self) -> str:
        point = f"{self.curve}/c{self.conc}"
        return f"{point}/eval" if self.is_eval else point


@dataclass(frozen=True)
class Spent:
    used_gpu_hours: float
    saved_gpu_hours: float
    # Counts of points and evals. Those that failed were measured too, and those that were skipped were not.
    measured: int
    reused: int
    # False if time went into something that left no timing: an attempt that was retried, or a task with no result.
    is_complete: bool = True


class Run(Model):
    """One repeat: each curve's server was launched anew for it."""

    version: int = 1
    name: str
    time: AwareDatetime
    commit: str | None = None
    pr_link: str | None = None
    # Of the changelog entries that asked for it.
    descriptions: tuple[str, ...] = ()
    measurements: tuple[Measurement, ...]
    # It had edits that the commit lacks. History keeps this with the details.
    dirty: bool = Field(False, exclude=True)
    # A point that failed is here with its problem, so one that is absent was never attempted.
    lists_failures: bool = Field(True, exclude=True)
    # Of a run folder: the results that a later run may reuse. History keeps them whole, in a file of their own.
    reusable: tuple[Result, ...] = Field((), exclude=True, repr=False)
    # Only a run that is at hand has these three, as history keeps none of them: its GPU-hours, the path of its plan
    # file, and by id where each failure's log is.
    spent: Spent | None = Field(None, exclude=True)
    plan_file: str | None = Field(None, exclude=True)
    logs: dict[str, str] = Field(default_factory=dict, exclude=True)


def measurements_in(runs: Iterable[Run]) -> list[Measurement]:
    measurements: list[Measurement] = []
    for run in runs:
        measurements += run.measurements
    return measurements
