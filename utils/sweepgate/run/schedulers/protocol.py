"""What a scheduler must do: get jobs run, and from inside a running job, reach the machines that it holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.plan.jobs import Job
from sweepgate.run.backends.protocol import Backend, ScriptRun
from sweepgate.run.context import Context

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Node:
    name: str
    # At which the job's other nodes and the load client reach it.
    address: str


class Scheduler(Protocol):
    # Where the run began.

    def required_program(self, backend: Backend) -> str:
        """What must be installed on the machine where the run begins."""

    def require_fit(self, context: Context, job: Job) -> None:
        """Raise a usage error if this scheduler cannot run the job as it was asked to."""

    def run_jobs(self, context: Context, jobs: list[Job], run_here: Callable[[Job], None]) -> None:
        """Return once each task of the jobs has a result in the run folder.

        `run_here` runs one job in this process. A scheduler that sends jobs elsewhere starts `cli.on_node` there.
        """

    # Inside a running job.

    def nodes(self) -> list[Node]:
        """The machines that the job holds. The first is this one."""

    def on_node(self, command: Command, node: Node) -> Command:
        """Wrap a command that needs no GPU, so that it runs on the node."""

    def script_on_node(self, run: ScriptRun, node: Node, backend: Backend, site: Site) -> Command:
        """The command that runs a script on the node, in the back end and with its GPUs."""
