"""`sweepgate.yaml`: a repository's policy. Every field is optional."""

from pydantic import Field

from sweepgate.config.model import Model
from sweepgate.config.policy import Policy
from sweepgate.config.values import Seconds


class Deadlines(Model):
    start: Seconds = Field(3600, description="From launch to a healthy server, set-up included.")
    point: Seconds = Field(7200, description="Warm-up and measurement of one point.")
    eval: Seconds = Field(7200, description="One eval.")
    silence: Seconds = Field(900, description="Under load, with no byte from the server and no new log line.")


class Settings(Model):
    github: Policy = Field(Policy(), description="What the workflows do for which event.")
    deadlines: Deadlines = Field(Deadlines(), description="Seconds that each phase of a job may take.")
