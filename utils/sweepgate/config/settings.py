"""`sweepgate.yaml`: a repository's policy. Every field is optional."""

from typing import Literal, get_args

from pydantic import Field

from sweepgate.config.model import Model
from sweepgate.config.policy import Policy
from sweepgate.config.values import Seconds

Rule = Literal[
    "pr-link",
    "description-mismatch",
    "unlisted-change",
    "missing-script",
    "script-syntax",
    "guard",
    "unused-setting",
    "too-many-gpus",
    "unknown-runner",
    "unpinned-source",
    "shallow-checkout",
]
RULES: tuple[Rule, ...] = get_args(Rule)


class Deadlines(Model):
    start: Seconds = Field(3600, description="From launch to a healthy server, set-up included.")
    point: Seconds = Field(7200, description="Warm-up and measurement of one point.")
    eval: Seconds = Field(7200, description="One eval.")
    silence: Seconds = Field(900, description="Under load, with no byte from the server and no new log line.")


class Checks(Model):
    ignore: tuple[Rule, ...] = Field((), description="Rules that are switched off everywhere.")


class Settings(Model):
    check: Checks = Field(Checks(), description="Options of `sweepgate check`.")
    github: Policy = Field(Policy(), description="What the workflows do for which event.")
    deadlines: Deadlines = Field(Deadlines(), description="Seconds that each phase of a job may take.")
