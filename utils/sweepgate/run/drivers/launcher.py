"""A site's own command starts and measures the server: for a multi-node recipe, a CONFIG_FILE, `launcher-for: all`."""

from typing import TYPE_CHECKING

from sweepgate.base.findings import InputError
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Job, Point
from sweepgate.run.drivers.script import ScriptDriver

if TYPE_CHECKING:
    from sweepgate.run.context import Context


class LauncherDriver(ScriptDriver):
    """The command gets the same variables as a self-driven script, and must leave the same files."""

    needs_script = False

    def gets_own_nodes(self, job: Job) -> bool:
        return True

    def why_never_hosted(self, job: Job) -> str | None:
        return "the runner's launcher starts and measures it"

    def script_label(self, job: Job) -> str:
        return "(the runner's launcher)"

    def resolve(self, resolver: Resolver, job: Job, task: Point) -> Step:
        step = super().resolve(resolver, job, task)
        if not job.curve.has_recipe:
            return step
        from sweepgate.launch.recipe_launcher import with_launcher_call

        return with_launcher_call(resolver, job, step)

    def prepare(self, context: "Context", job: Job, steps: list[Step]) -> None:
        from sweepgate.run.missing_launcher import missing_launcher

        if fault := missing_launcher(job, context.spec.runners, context.spec.root):
            raise InputError(fault)
