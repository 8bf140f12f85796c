"""How a change alters each config's server commands, from dry runs of both sides."""

import shlex
from collections import Counter
from collections.abc import Iterable

from sweepgate.base.findings import InputError
from sweepgate.config.project import Project
from sweepgate.launch.checkout import checked_out
from sweepgate.launch.command import Launch
from sweepgate.launch.placement import SERVER
from sweepgate.launch.scripts import jobs_in, self_driven_scripts
from sweepgate.launch.steps import Resolver
from sweepgate.plan.jobs import Change, CommandDiff, Job
from sweepgate.selection.affected import slices_of


def with_command_diffs(base: Project, head: Project, changes: Iterable[Change]) -> list[Change]:
    changes = list(changes)

    def dry_runnable(project: Project) -> list[Job]:
        slices = [part for change in changes for part in slices_of(project.catalog, change.config_key)]
        jobs = jobs_in(project, slices)
        self_driven = self_driven_scripts(project, jobs)
        return [job for job in jobs if job.script and job.script not in self_driven]

    if not changes or not (old_jobs := dry_runnable(base)):
        return changes
    old, new = _parts(base, old_jobs), _parts(head, dry_runnable(head))
    diffs: dict[str, dict[tuple[tuple[str, ...], ...], list[str]]] = {change.config_key: {} for change in changes}
    for key, point in (name for name in new if name in old):
        was, now = Counter(old[key, point]), Counter(new[key, point])
        if was != now:
            diffs[key].setdefault((tuple(was - now), tuple(now - was)), []).append(point)

    def shown(key: str) -> tuple[CommandDiff, ...]:
        total = sum(name[0] == key and name in old for name in new)
        return tuple(
            CommandDiff(removed=removed, added=added, points=() if len(points) == total else tuple(points))
            for (removed, added), points in diffs[key].items()
        )

    return [change.model_copy(update={"commands": shown(change.config_key)}) for change in changes]


def _parts(project: Project, jobs: list[Job]) -> dict[tuple[str, str], list[str]]:
    with checked_out(project) as root:
        resolved = Resolver(root, project.runners).all_steps(jobs)
    return {
        (job.config_key, step.task.id.removeprefix(f"{job.config_key}/")): [
            part if role == SERVER else f"{role}: {part}"
            for role, launch in step.launches.items()
            for part in _split(launch)
        ]
        for job, steps in zip(jobs, resolved, strict=True)
        for step in steps
        if not isinstance(step, InputError)
    }


def _split(launch: Launch) -> list[str]:
    """Each variable, each set-up step, and each flag with its values."""
    groups: list[list[str]] = []
    for word in launch.command:
        if word.startswith("-") or not groups:
            groups.append([])
        groups[-1].append(word)
    return [*launch.lines()[:-1], *map(shlex.join, groups)]
