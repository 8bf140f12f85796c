"""`sweepgate.yaml`: a repository's policy. Every field is optional."""

from decimal import Decimal
from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from sweepgate.config.model import Model
from sweepgate.config.own import Own
from sweepgate.config.policy import Policy
from sweepgate.config.runners import Hardware, Site
from sweepgate.config.signatures import Signature
from sweepgate.config.values import Count, Label, Seconds, Share, Text

# The rules of `sweepgate check` that can be switched off.
Rule = Literal[
    "pr-link",
    "description-mismatch",
    "unlisted-change",
    "missing-script",
    "recipe",
    "script-syntax",
    "guard",
    "simulated-eval",
    "unused-setting",
    "duplicate-config",
    "too-many-gpus",
    "unknown-runner",
    "unpinned-source",
    "shallow-checkout",
    "untriggered-schedule",
]
RULES: tuple[Rule, ...] = get_args(Rule)

_THRESHOLD_OF_OTHER_TASKS = Decimal("0.85")


class Deadlines(Model):
    image: Seconds = Field(3600, description="Pulling or importing the image.")
    start: Seconds = Field(3600, description="From launch to a healthy server, set-up included.")
    point: Seconds = Field(7200, description="Warm-up and measurement of one point.")
    eval: Seconds = Field(7200, description="One eval.")
    silence: Seconds = Field(
        900, description="Under load, with no token from the server and no new log line but those of polls."
    )


class Retries(Model):
    most: Count = Field(2, description="Retries of one point, where its failure's signature says that one can help.")
    pause: Seconds = Field(60, description="Seconds before retrying a failure that needs time.")


class Gates(Model):
    """Thresholds for configs that state none, in the shape of InferenceX's `utils/evals/thresholds.yaml`."""

    default: dict[str, Share] = Field({"gsm8k": Decimal("0.90")}, description="By task. Any other task gets 0.85.")
    models: dict[str, dict[str, Share]] = Field({}, description="By model prefix, then by task.")
    tolerance: Share = Field(Decimal(0), description="Allowance below a threshold.")

    @model_validator(mode="before")
    @classmethod
    def _flat_form(cls, data: Any) -> Any:
        """A file may hold nothing but tasks and their thresholds, as in `gsm8k: 0.9`. Those are the defaults."""
        if not data or not isinstance(data, dict):
            return data
        for name, value in data.items():
            if name in cls.model_fields or not isinstance(value, str):
                return data
        return {"default": data}

    def threshold(self, model_prefix: str, task: str) -> Decimal:
        """The score that is expected of a model. Its own threshold for the task goes before the task's default."""
        of_model = self.models.get(model_prefix, {})
        if task in of_model:
            return of_model[task]
        return self.default.get(task, _THRESHOLD_OF_OTHER_TASKS)


class Margins(Model):
    """The smallest change that matters, as a share."""

    throughput: float = Field(0.02, gt=0, lt=1, description="Tokens per second per GPU.")
    tpot: float = Field(0.02, gt=0, lt=1, description="Median time per output token.")
    ttft: float = Field(0.10, gt=0, lt=1, description="Median time to the first token.")
    p99_tpot: float = Field(0.10, gt=0, lt=1, description="99th percentile of the time per output token.")
    p99_ttft: float = Field(0.25, gt=0, lt=1, description="99th percentile of the time to the first token.")
    output: float = Field(0.02, gt=0, lt=1, description="Agentic: output tokens per second per GPU.")
    p90_tpot: float = Field(0.05, gt=0, lt=1, description="Agentic: 90th percentile of the time per output token.")
    p90_ttft: float = Field(0.15, gt=0, lt=1, description="Agentic: 90th percentile of the time to the first token.")


class ReplaySettings(Model):
    harness: Text | None = Field(
        None, description="A ready `aiperf` executable on the runner. Default: the pinned one, installed on first use."
    )


class ReuseSettings(Model):
    max_age_days: float = Field(7, ge=0, le=36500, description="An older result is measured again. 0 turns reuse off.")


class Checks(Model):
    ignore: tuple[Rule, ...] = Field((), description="Rules that are switched off everywhere.")


class Settings(Model):
    retries: Retries = Field(Retries(), description="How often a failure is retried.")
    signatures: tuple[Signature, ...] = Field((), description="Failure signatures, tried before the built-in ones.")
    accuracy: Gates = Field(Gates.model_construct(), description="Accuracy thresholds.")
    margins: Margins = Field(Margins(), description="The practical margins of verdicts.")
    history: Text = Field(
        "branch:sweepgate-history", description="Where results are stored: `branch:NAME` or a folder."
    )
    check: Checks = Field(Checks(), description="Options of `sweepgate check`.")
    github: Policy = Field(Policy(), description="What the workflows do for which event.")
    deadlines: Deadlines = Field(Deadlines(), description="Seconds that each phase of a job may take.")
    replay: ReplaySettings = Field(ReplaySettings(), description="Options of agentic replays.")
    reuse: ReuseSettings = Field(ReuseSettings(), description="Which earlier results may stand in for new ones.")
    hardware: dict[Label, Hardware] = Field({}, description="As in `runners.yaml`, if that must not have it.")
    launch: dict[Label, Site] = Field({}, description="As in `runners.yaml`, if that must not have it.")
    own: Own | None = Field(None, description="Values and fields that this repository adds to its configs.")
