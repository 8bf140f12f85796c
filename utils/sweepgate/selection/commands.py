"""How a change alters each config's server commands, from dry runs of both sides."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable

from sweepgate.base.findings import InputError
from sweepgate.config.project import Project
from sweepgate.launch.checkout import checked_out
from sweepgate.launch.command import Launch
from sweepgate.launch.placement import SERVER
from sweepgate.launch.scripts import jobs_in, self_driven_scripts
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Change, CommandDiff, Job, Point
from sweepgate.selection.affected import slices_of

# For each point of one config, by its id without the config key: the parts of its commands, as `_parts_of` cuts them.
_PartsByPoint = dict[str, list[str]]


def with_command_diffs(base: Project, head: Project, changes: Iterable[Change]) -> list[Change]:
    """The changes with their `commands` filled in. This runs the launch scripts of both sides, as dry runs."""
    changes = list(changes)
    if not changes:
        return changes
    keys = [change.config_key for change in changes]
    old_jobs = _jobs_to_dry_run(base, keys)
    if not old_jobs:
        return changes

    old_by_key = _dry_run(base, old_jobs)
    new_by_key = _dry_run(head, _jobs_to_dry_run(head, keys))
    completed = []
    for change in changes:
        old = old_by_key.get(change.config_key, {})
        new = new_by_key.get(change.config_key, {})
        completed.append(change.model_copy(update={"commands": command_diffs(old, new)}))
    return completed


def command_diffs(old: _PartsByPoint, new: _PartsByPoint) -> tuple[CommandDiff, ...]:
    """Each distinct difference among the points that both sides have. It lists its points unless it holds for all.

    The order of a command's parts is no difference.
    """
    shared_points = [point for point in new if point in old]
    points_by_diff: dict[CommandDiff, list[str]] = defaultdict(list)
    for point in shared_points:
        old_parts = Counter(old[point])
        new_parts = Counter(new[point])
        if old_parts != new_parts:
            diff = CommandDiff(removed=tuple(old_parts - new_parts), added=tuple(new_parts - old_parts))
            points_by_diff[diff].append(point)

    diffs = []
    for diff, points in points_by_diff.items():
        if len(points) == len(shared_points):
            diffs.append(diff)
        else:
            diffs.append(diff.model_copy(update={"points": tuple(points)}))
    return tuple(diffs)


def _jobs_to_dry_run(project: Project, keys: list[str]) -> list[Job]:
    """The configs' jobs that have a single-node recipe, or a script that does not submit its own Slurm job."""
    slices = []
    for key in keys:
        slices += slices_of(project.catalog, key)
    jobs = jobs_in(project, slices)
    self_driven = self_driven_scripts(project, jobs)
    of_recipes = [job for job in jobs if job.curve.has_recipe and not job.curve.workers]
    return of_recipes + [job for job in jobs if job.script and not (job.script in self_driven and job.curve.workers)]


def _dry_run(project: Project, jobs: list[Job]) -> dict[str, _PartsByPoint]:
    """What the jobs would start, by config key. A point whose dry run fails is left out."""
    unchanged = self_driven_scripts(project, jobs)
    with checked_out(project) as root:
        resolver = Resolver(root, project.runners)

        def resolve(job: Job, task: Point) -> Step:
            if job.curve.has_recipe:
                from sweepgate.launch.recipes import recipe_step  # here, so that scripts do not pay for it

                return recipe_step(resolver, job, task, resolver.site(job))
            if job.script in unchanged:
                return resolver.unchanged_step(job, task)
            return resolver.step(job, task)

        steps_by_job = resolver.all_steps(jobs, resolve)

    parts_by_key: dict[str, _PartsByPoint] = defaultdict(dict)
    for job, steps in zip(jobs, steps_by_job, strict=True):
        for step in steps:
            if isinstance(step, InputError) or not step.launches:
                continue
            parts = []
            for role, launch in step.launches.items():
                parts += _parts_of(role, launch)
            point = step.task.id.removeprefix(f"{job.config_key}/")
            parts_by_key[job.config_key][point] = parts
    return parts_by_key


def _parts_of(role: str, launch: Launch) -> list[str]:
    """Each variable, each set-up step, each line of a written file, and each flag with its values.

    They name their role if there are several.
    """
    flags: list[list[str]] = []
    for word in launch.command:
        if word.startswith("-") or not flags:
            flags.append([])
        flags[-1].append(word)

    without_files = launch.model_copy(update={"files": None})
    parts = list(without_files.lines()[:-1])  # the last line is the command itself
    for path, text in (launch.files or {}).items():
        parts += [f"{path}: {line.strip()}" for line in text.splitlines() if line.strip()]
    for words in flags:
        parts.append(shlex.join(words))
    if role == SERVER:
        return parts
    return [f"{role}: {part}" for part in parts]
