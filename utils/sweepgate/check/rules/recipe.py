"""A recipe is missing, cannot serve a point of its config, disagrees with it, or has a field that is not applied."""

from collections.abc import Iterator
from dataclasses import replace

from sweepgate.base.findings import Finding, InputError
from sweepgate.check.subject import Subject
from sweepgate.config.runners import Site
from sweepgate.inferencex.recipes.multi_node import node_count
from sweepgate.launch.recipes import recipe_step, require_sound_variant
from sweepgate.plan.curves import Slice
from sweepgate.plan.jobs import Job, Point
from sweepgate.run.drivers import driver_of


def findings(subject: Subject) -> Iterator[Finding]:
    jobs = {job.id: job for job in subject.jobs}
    for part in subject.slices:
        if not part.curve.has_recipe:
            continue
        for finding in _of_entry(subject, jobs[part.curve.id], part):
            # A recipe that is not there has no line of its own.
            yield finding if finding.file else replace(finding, file=part.place.file, line=part.place.line)
        yield from _node_count_faults(subject, part)


def _node_count_faults(subject: Subject, part: Slice) -> Iterator[Finding]:
    """srt-slurm asks for the recipe's nodes, whatever the entry tells the launcher and the matrix rows."""
    conc = part.concs[0]
    stated = part.curve.listing_at(conc).node_count
    if not stated:
        return
    try:
        taken = node_count(subject.resolver.recipes.variant(part.curve, conc).recipe)
    except InputError:  # it has been reported for the entry's points
        return
    if taken and taken != stated:
        message = f"{part.curve.config_key}: `num-nodes` is {stated}, and the recipe takes {taken}"
        yield part.place.warning("recipe", message, "Correct it, or remove it.")


def _of_entry(subject: Subject, job: Job, part: Slice) -> Iterator[Finding]:
    """Any point may get an eval, and any of the label's clusters may take the job."""
    curve = job.curve
    for site in subject.project.runners.sites_of(job.runner, curve):
        for conc in part.concs:
            yield from _of_task(subject, job, Point(id=curve.point_id(conc), conc=conc), site)
            if curve.recipe_at(conc, is_eval=True) != curve.recipe_at(conc):
                yield from _of_task(subject, job, Point(id=curve.eval_id(conc), conc=conc), site)


def _of_task(subject: Subject, job: Job, task: Point, site: Site) -> list[Finding]:
    try:
        if driver_of(job).is_recorded:
            return list(recipe_step(subject.resolver, job, task, site).unapplied)
        require_sound_variant(subject.resolver.recipes, job, task, site)
    except InputError as error:
        return error.findings
    return []
