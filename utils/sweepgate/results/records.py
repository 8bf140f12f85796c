"""What a run stores for each point and eval."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from sweepgate.config.model import Model
from sweepgate.plan.curves import Curve
from sweepgate.plan.launch import Launch
from sweepgate.results.scores import Score

Status = Literal["ok", "invalid", "failed", "skipped"]


class Failure(Model):
    phase: str
    message: str
    # Relative to the run folder.
    log: str | None = None
    quote: str | None = None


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
    script: str | None = None
    # By role: the exact command, variables, overlays and patches.
    launches: dict[str, Launch] = Field(default_factory=dict)
    node: str | None = None
    fingerprint: str | None = None
    # Results that name the same server were measured on one start of it.
    server: str | None = None
    seconds: dict[str, float] = Field(default_factory=dict)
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
    failure: Failure | None = None
    provenance: Provenance = Provenance()
    curve: Curve

    @property
    def is_eval(self) -> bool:
        return self.id.endswith("/eval")

    @property
    def notes(self) -> list[str]:
        notes = list(map(str, (self.load or {}).get("notes", ())))
        if self.accuracy and self.accuracy.chat is False:
            notes.append("the model has no chat template, so it was evaluated through completions")
        return notes
