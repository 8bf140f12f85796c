"""The files that a plan's scripts run from."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.config.project import Project
from sweepgate.plan.jobs import Plan


def source_of(project: Project, plan: Plan) -> Project:
    """The work tree if that is what was planned, else the plan's commit. A result never names another commit."""
    head = project.git.find_commit("HEAD")
    if plan.dirty and plan.commit != head:
        raise usage_error("this plan holds uncommitted edits to another commit", "Commit them and plan again.")
    if plan.dirty or (plan.commit == head and not project.differs_from(head)):
        return project
    return project.at(plan.commit)


@contextmanager
def checked_out(source: Project, inside: Path | None = None) -> Iterator[Path]:
    """A folder with the source's files. A commit is written to a temporary one."""
    if not source.tree.commit:
        yield source.git.root
        return
    with tempfile.TemporaryDirectory(prefix=".source-", dir=inside, ignore_cleanup_errors=True) as folder:
        Path(folder).chmod(0o755)
        source.git.export(source.tree.commit, Path(folder))
        yield Path(folder).resolve()
