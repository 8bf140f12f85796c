"""What a run stores for each point and eval."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from sweepgate.config.model import Model
from sweepgate.config.signatures import Retry
from sweepgate.launch.command import Launch
from sweepgate.plan.curves import Curve
from sweepgate.results.scores import Score

Status = Literal["ok", "invalid", "failed", "skipped"]


_ADVICE = {
    "no": "a retry will not help",
    "once": "one retry may help",
    "wait": "a later retry may help",
    "node": "another node may help",
}


def agentic_fault(sent: int, completed: int) -> str | None:
    """InferenceX lets a tenth of an agentic run's requests fail."""
    return f"{sent - completed} of {sent} requests failed" if not completed or 10 * (sent - completed) > sent else None


class Diagnosis(Model):
    cause: str = "unknown"
    meaning: str | None = None
    retry: Retry = "no"
    out_of_memory: bool = False
    line: int | None = None
    quote: str | None = None
    # The log's last lines, if the cause is unknown.
    tail: tuple[str, ...] = ()

    @property
    def known(self) -> bool:
        return self.cause != "unknown"

    @property
    def summary(self) -> str:
        return (
            f"{': '.join(filter(None, [self.cause, self.meaning]))} ({_ADVICE[self.retry]})"
            if self.known
            else "unknown cause"
        )


class Failure(Model):
    phase: str
    message: str
    # Relative to the run folder.
    log: str | None = None
    diagnosis: Diagnosis = Diagnosis()

    @property
    def summary(self) -> str:
        return f"{self.message}; {self.diagnosis.summary}" if self.diagnosis.known else self.message


class Power(Model):
    """The energy of all GPUs over the measured window, or why it is not known."""

    joules: float | None = None
    seconds: float | None = None
    reasons: tuple[str, ...] = ()


class Provenance(Model):
    commit: str | None = None
    dirty: bool = False
    pr_link: str | None = None
    # Of the workflow run, if there was one.
    attempt: int = 1
    backend: str = "local"
    # Absent if the back end ran no container.
    image: str | None = None
    image_id: str | None = None
    script: str | None = None
    # By role: the exact command, variables, overlays and patches.
    launches: dict[str, Launch] = Field(default_factory=dict)
    node: str | None = None
    fingerprint: str | None = None
    # Results that name the same server were measured on one start of it.
    server: str | None = None
    seconds: dict[str, float] = Field(default_factory=dict)
    occupied_gpus: tuple[str, ...] = ()
    retries: int = 0
    sweepgate: str | None = None


class Result(Model):
    version: int = 1
    id: str
    conc: int
    status: Status
    finished: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # InferenceX's raw client result, with our additions.
    load: dict[str, Any] | None = None
    power: Power | None = None
    accuracy: Score | None = None
    # GEMM shapes, as NxK with their table, for which aiter logged that it had no tuned kernel.
    default_kernels: tuple[str, ...] = ()
    failure: Failure | None = None
    provenance: Provenance = Provenance()
    curve: Curve

    @property
    def is_eval(self) -> bool:
        return self.id.endswith("/eval")

    @property
    def is_scored(self) -> bool:
        """An eval that ran to its end on a sound server, whether or not it passed."""
        return bool(self.accuracy) and self.status != "invalid"

    @property
    def notes(self) -> list[str]:
        notes = [*map(str, (self.load or {}).get("notes", ())), *self.provenance.occupied_gpus]
        if self.accuracy and self.accuracy.chat is False:
            notes.append("the model has no chat template, so it was evaluated through completions")
        if self.default_kernels:
            notes.append(f"aiter used its default kernel for {', '.join(self.default_kernels)}")
        return notes
