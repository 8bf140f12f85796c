"""Works out what each recipe would start, for each point of its config. Several rules look at that."""

from collections.abc import Iterator
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.config.runners import Site
from sweepgate.launch.recipes import recipe_step, require_sound_variant
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.curves import Slice
from sweepgate.plan.jobs import Job, Point
from sweepgate.run.drivers import driver_of


class RecipeTrial(NamedTuple):
    job: Job
    # The config's entry that asks for the point.
    entry: Place
    # None if the recipe goes to a launcher, or cannot serve the point.
    step: Step | None
    findings: list[Finding]


def trials_of(resolver: Resolver, job: Job, part: Slice) -> Iterator[RecipeTrial]:
    """Any point may get an eval, and any of the label's clusters may take the job."""
    curve = job.curve
    tasks = []
    for conc in part.concs:
        tasks.append(Point(id=curve.point_id(conc), conc=conc))
        if curve.recipe_at(conc, is_eval=True) != curve.recipe_at(conc):
            tasks.append(Point(id=curve.eval_id(conc), conc=conc))

    for site in resolver.runners.sites_of(job.runner, curve):
        for task in tasks:
            yield _trial(resolver, job, task, site, part.place)


def _trial(resolver: Resolver, job: Job, task: Point, site: Site, entry: Place) -> RecipeTrial:
    try:
        if driver_of(job).is_recorded:
            step = recipe_step(resolver, job, task, site)
            return RecipeTrial(job, entry, step, list(step.unapplied))
        require_sound_variant(resolver.recipes, job, task, site)
    except InputError as error:
        return RecipeTrial(job, entry, None, error.findings)
    return RecipeTrial(job, entry, None, [])
