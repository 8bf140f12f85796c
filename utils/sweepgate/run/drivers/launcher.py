"""A site's own command starts the server and measures it, for configs that name a CONFIG_FILE."""

from sweepgate.plan.jobs import Job


class LauncherDriver:
    needs_script = False
    is_recorded = False

    def gets_own_nodes(self, job: Job) -> bool:
        return True

    def script_label(self, job: Job) -> str:
        return "(the runner's launcher)"
