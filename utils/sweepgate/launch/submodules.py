"""Sees to it that the submodules which a plan's jobs use are there before any of them starts."""

from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.progress import Progress
from sweepgate.base.submodules import fetch_into_copy, fetch_into_work_tree, make_repository_in_copy, unfetched
from sweepgate.config.project import Project
from sweepgate.inferencex.layout.launcher import SUBMODULE as SRT_SLURM
from sweepgate.inferencex.layout.launcher import is_named_by
from sweepgate.launch.launchers import takes_single_node
from sweepgate.launch.reach.curves import Reaches
from sweepgate.plan.jobs import Job, Plan

_MOST_KEYS_SHOWN = 3
_HARNESS = "utils/aiperf"


def provide_submodules(
    source: Project, plan: Plan, root: Path, progress: Progress, *, of_harness: bool = False
) -> None:
    """Fetch those that are missing in `root`, the source's checkout. Raises InputError if that fails.

    A submodule that no job names is left alone: it may be large, or private. That of InferenceX's replay harness is
    fetched apart, with `of_harness`, because only a dry run tells which jobs install it.
    """
    for folder, keys in _users(source, plan).items():
        if (folder == _HARNESS) != of_harness:
            continue
        path = source.tree.in_repository(folder)
        missing, complaint = _provide(source, path, root, progress)
        if path in missing:
            shown = ", ".join(keys[:_MOST_KEYS_SHOWN]) + (", ..." if len(keys) > _MOST_KEYS_SHOWN else "")
            message = f"the submodule {path} is needed by {shown}, and could not be fetched"
            if complaint:
                message += f" ({complaint.splitlines()[0]})"
            where = f" with {source.tree.commit[:12]} checked out" if source.tree.commit else ""
            raise usage_error(message, f"Run `git submodule update --init --recursive {path}`{where}.")
        if folder == SRT_SLURM and source.tree.commit:
            make_repository_in_copy(source.git, source.tree.commit, _whole_copy(source, root), path)
        # Nothing tells whether a job needs what lies inside a submodule, so it gets its chance.
        for nested in missing:
            progress.event(f"warning: the submodule {nested} could not be fetched, and its folder is empty")


def _users(source: Project, plan: Plan) -> dict[str, list[str]]:
    """By submodule, the keys of the configs that name it."""
    users: dict[str, list[str]] = {}
    if not source.tree.submodules:
        return users
    reaches = Reaches(source.tree, source.runners)
    for job in plan.jobs:
        paths = set(reaches.of(job.curve).walk.submodules)
        if SRT_SLURM in source.tree.submodules and _goes_to_inferencexs_launcher(job, source):
            paths.add(SRT_SLURM)
        for path in sorted(paths):
            keys = users.setdefault(path, [])
            if job.config_key not in keys:
                keys.append(job.config_key)
    return users


def _goes_to_inferencexs_launcher(job: Job, source: Project) -> bool:
    """It clones srt-slurm for each job. A recipe that we start ourselves has no need of that."""
    for site in source.runners.sites_of(job.runner, job.curve):
        if (job.curve.workers or takes_single_node(job.curve, site)) and is_named_by(site.launcher):
            return True
    return False


def _whole_copy(source: Project, root: Path) -> Path:
    """The repository's root, in the checkout whose project folder is `root`."""
    return (root / source.tree.from_repository("")).resolve()


def _provide(source: Project, path: str, root: Path, progress: Progress) -> tuple[list[str], str]:
    """Returns what is still missing at `path`, which is from the repository's root, and what git said about it."""
    git = source.git
    commit = source.tree.commit

    def still_missing() -> list[str]:
        if commit:
            return fetch_into_copy(git, commit, _whole_copy(source, root), path)
        return unfetched(git, path)

    if not still_missing():
        return [], ""
    # A copy takes its files from the work tree's clone too.
    progress.event(f"fetching the submodule {path}")
    complaint = fetch_into_work_tree(git, path)
    return still_missing(), complaint
