"""A site's own command starts the server and measures it, for configs that name a CONFIG_FILE."""

from typing import TYPE_CHECKING

from sweepgate.base.findings import usage_error
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job
from sweepgate.run.drivers.script import ScriptDriver

if TYPE_CHECKING:
    from sweepgate.run.context import Context


class LauncherDriver(ScriptDriver):
    """The command gets the same variables as a self-driven script, and must leave the same files."""

    needs_script = False

    def gets_own_nodes(self, job: Job) -> bool:
        return True

    def script_label(self, job: Job) -> str:
        return "(the runner's launcher)"

    def prepare(self, context: "Context", job: Job, steps: list[Step]) -> None:
        if not context.site(job).launcher:
            message = f"{job.config_key} names a CONFIG_FILE, so an outside tool must launch it"
            remedy = f"Give `{job.runner}` a `launcher` command under `launch` in runners.yaml."
            raise usage_error(message, remedy)
