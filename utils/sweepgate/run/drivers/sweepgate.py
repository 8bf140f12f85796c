"""The script sources `sweepgate.sh` and only starts the server. We measure it."""

from sweepgate.launch.scripts import short_script_name
from sweepgate.plan.jobs import Job


class SweepgateDriver:
    needs_script = True
    is_recorded = True

    def gets_own_nodes(self, job: Job) -> bool:
        return False

    def script_label(self, job: Job) -> str:
        return short_script_name(job)
