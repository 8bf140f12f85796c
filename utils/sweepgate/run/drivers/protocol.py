"""What the rest of sweepgate may ask of a job's driver, without knowing which one it is."""

from typing import Protocol

from sweepgate.plan.jobs import Job


class Driver(Protocol):
    @property
    def needs_script(self) -> bool:
        """Whether a job without a launch script is an error."""

    @property
    def is_recorded(self) -> bool:
        """Whether the script is dry-run, so that its commands are known before anything starts."""

    def gets_own_nodes(self, job: Job) -> bool:
        """Whether the job asks a cluster for its nodes itself, so that it is only started and followed from here."""

    def script_label(self, job: Job) -> str:
        """What the table of a plan shows in the job's Script column."""
