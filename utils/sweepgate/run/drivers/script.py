"""The script starts the server and measures it too, as InferenceX's scripts do. We judge the files that it leaves."""

from typing import TYPE_CHECKING

from sweepgate.launch.scripts import short_script_name
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Job, Point
from sweepgate.run.sharing import group_by_variables

if TYPE_CHECKING:
    from sweepgate.run.context import Context
    from sweepgate.run.session import Session


class ScriptDriver:
    needs_script = True
    is_recorded = False

    def gets_own_nodes(self, job: Job) -> bool:
        """InferenceX's multi-node scripts submit a Slurm job of their own."""
        return bool(job.curve.workers)

    def script_label(self, job: Job) -> str:
        return f"{short_script_name(job)} (self-driven)"

    def resolve(self, resolver: Resolver, job: Job, task: Point) -> Step:
        if self.needs_script:
            resolver.require_script(job)
        # One run of such a script either times points or evaluates, and is told only of that kind.
        same_kind = job.evals if task.is_eval else job.points
        concs = [other.conc for other in same_kind]
        return resolver.unrecorded_step(job, task, concs)

    def group(self, steps: list[Step], *, fresh_server: bool) -> list[list[Step]]:
        """The script decides when it starts a server, so `fresh_server` cannot be honoured."""
        return group_by_variables(steps)

    def prepare(self, context: "Context", job: Job, steps: list[Step]) -> None:
        """The script brings its own client."""

    def run(self, session: "Session", steps: list[Step]) -> None:
        from sweepgate.run.self_driven import run_self_driven

        run_self_driven(session, steps)
