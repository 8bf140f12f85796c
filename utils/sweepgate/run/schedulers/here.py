"""On this machine, one job after the other."""

import socket
from collections.abc import Callable

from sweepgate.base.findings import usage_error
from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.plan.jobs import Job
from sweepgate.run.backends.protocol import Backend, ScriptRun
from sweepgate.run.context import Context
from sweepgate.run.schedulers.protocol import LOOPBACK, Node


class Here:
    def required_program(self, backend: Backend) -> str:
        return backend.program

    def require_fit(self, context: Context, job: Job) -> None:
        gpus_per_node = context.gpus_per_node(job)
        if gpus_per_node and job.gpus > gpus_per_node:
            raise usage_error(f"{job.id} needs {job.gpus} GPUs, more than one node has", "Run it with --backend slurm.")
        if context.options.parallel > 1:
            raise usage_error("--parallel needs Slurm: jobs on one machine would disturb each other", "Drop it.")

    def run_jobs(self, context: Context, jobs: list[Job], run_here: Callable[[Job], None]) -> None:
        for job in jobs:
            run_here(job)

    def nodes(self) -> list[Node]:
        return [Node(socket.gethostname(), LOOPBACK)]

    def on_node(self, command: Command, node: Node) -> Command:
        return command

    def script_on_node(self, run: ScriptRun, node: Node, backend: Backend, site: Site) -> Command:
        return backend.start(run)
