"""The files that a plan's scripts run from."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.submodules import export_submodules
from sweepgate.config.project import Project
from sweepgate.plan.jobs import Plan


def source_of(project: Project, plan: Plan) -> Project:
    """The project as it was planned: the work tree if that is still what the plan describes, or else the plan's commit.

    Results name the plan's commit, so the scripts of any other commit must never run in its place.
    """
    head = project.git.find_commit("HEAD")
    if plan.dirty:
        if plan.commit != head:
            raise usage_error("this plan holds uncommitted edits to another commit", "Commit them and plan again.")
        return project
    if plan.commit == head and not project.differs_from(head):
        return project
    return project.at(plan.commit)


@contextmanager
def checked_out(source: Project, inside: Path | None = None) -> Iterator[Path]:
    """Yield the source's project folder, with its files.

    The work tree is used where it is. A commit is written to a temporary folder, under `inside` if that is given.
    It gets those of its submodules that are on this machine.
    """
    commit = source.tree.commit
    if not commit:
        yield source.root
        return
    with tempfile.TemporaryDirectory(prefix=".source-", dir=inside, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        folder.chmod(0o755)  # a temporary folder is private, and a container may run as another user
        source.git.export(commit, folder)
        export_submodules(source.git, commit, folder)
        yield folder.resolve() / source.tree.folder
