"""The script starts the server and measures it too, as InferenceX's scripts do."""

from sweepgate.launch.scripts import short_script_name
from sweepgate.plan.jobs import Job


class ScriptDriver:
    needs_script = True
    is_recorded = False

    def gets_own_nodes(self, job: Job) -> bool:
        """InferenceX's multi-node scripts submit a Slurm job of their own."""
        return bool(job.curve.workers)

    def script_label(self, job: Job) -> str:
        return f"{short_script_name(job)} (self-driven)"
