"""There is no script: a single-node recipe gives the server's command. We start it and measure it."""

from typing import TYPE_CHECKING

from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Job, Point
from sweepgate.run.drivers.protocol import RequireClient
from sweepgate.run.drivers.sweepgate import SweepgateDriver

if TYPE_CHECKING:
    from sweepgate.run.session import Session


class RecipeDriver(SweepgateDriver):
    needs_script = False

    def script_label(self, job: Job) -> str:
        references = [job.curve.recipe_at(task.conc, task.is_eval) or "" for task in job.tasks]
        files = [reference.partition(":")[0].partition("srt-slurm-recipes/")[2] for reference in references]
        return f"{', '.join(dict.fromkeys(files))} (recipe)"

    def resolve(self, resolver: Resolver, job: Job, task: Point) -> Step:
        from sweepgate.launch.recipes import recipe_step

        return recipe_step(resolver, job, task, resolver.site(job))

    def settle(self, job: Job, steps: list[Step], require_client: RequireClient | None) -> tuple[Job, list[Step]]:
        """The job's time limit must allow for the longest start that a variant asks for."""
        longest = max((step.start_seconds or 0 for step in steps), default=0)
        return job.model_copy(update={"start_seconds": longest or None}), steps

    def run(self, session: "Session", steps: list[Step]) -> None:
        from sweepgate.run.recipe_serving import run_recipe

        run_recipe(session, steps)
