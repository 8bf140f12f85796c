"""What the rules look at. Each part is worked out once, when a rule first asks for it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.changelog.entries import Entry, WrittenEntry, read_entries
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.project import Project
from sweepgate.launch.scripts import jobs_in
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import refuse_too_many
from sweepgate.plan.jobs import Job
from sweepgate.selection.affected import slices_of


@dataclass
class Subject:
    project: Project
    # A folder with the project's files, for dry runs.
    root: Path
    base: Project | None = None
    pr: int | None = None
    allow_rewrite: bool = False

    @cached_property
    def slices(self) -> list[Slice]:
        catalog = self.project.catalog
        refuse_too_many(catalog, list(catalog.configs))
        return [part for key in catalog.configs for part in slices_of(catalog, key)]

    @cached_property
    def jobs(self) -> list[Job]:
        """One for each curve of each valid config."""
        return jobs_in(self.project, self.slices)

    def place(self, job: Job) -> Place:
        return next(part.place for part in self.slices if part.curve.id == job.id)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.root, self.project.runners)

    @cached_property
    def _dry_runs(self) -> list[tuple[Job, Step | InputError]]:
        jobs = [job for job in self.jobs if job.script and job.driver == "sweepgate"]
        return [(job, step) for job, steps in zip(jobs, self.resolver.all_steps(jobs), strict=True) for step in steps]

    @property
    def steps(self) -> list[tuple[Job, Step]]:
        return [(job, step) for job, step in self._dry_runs if isinstance(step, Step)]

    def dry_run_faults(self, rule: str) -> list[Finding]:
        errors = (step for _, step in self._dry_runs if isinstance(step, InputError))
        return [finding for error in errors for finding in error.findings if finding.rule == rule]

    @cached_property
    def entries(self) -> list[WrittenEntry]:
        return read_entries(self.project)

    @cached_property
    def new_entries(self) -> list[WrittenEntry]:
        entries = self.entries
        with suppress(InputError):  # a broken base is what the change mends
            return new_entries(read_entries(self.base), entries, allow_rewrite=True) if self.base else []
        return []

    @cached_property
    def named(self) -> list[tuple[WrittenEntry, Entry, list[str]]]:
        """Each new entry that can be read, with the keys that it names."""
        found = []
        for written in self.new_entries:
            with suppress(InputError):
                found.append(
                    (written, written.read(), self.project.catalog.match(written.key_patterns(), wildcards="*"))
                )
        return found

    def read(self, path: str) -> bytes:
        return self.project.tree.read(path) or b""
