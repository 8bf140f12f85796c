"""What the rules look at."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.changelog.change import ChangelogChange, compare
from sweepgate.changelog.entries import Entry, WrittenEntry, read_entries
from sweepgate.check.recipe_trials import RecipeTrial, trials_of
from sweepgate.config.project import Project
from sweepgate.launch.reach.walk import files_reached
from sweepgate.launch.recording import Recording
from sweepgate.launch.scripts import jobs_in
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import refuse_too_many
from sweepgate.plan.jobs import Job
from sweepgate.run.drivers import driver_of
from sweepgate.selection.affected import slices_of
from sweepgate.selection.retired import keys_named


class ResolvedEntry(NamedTuple):
    """A valid changelog entry, with the config keys that its keys and globs match."""

    written: WrittenEntry
    entry: Entry
    keys: list[str]


class _DryRuns(NamedTuple):
    # By job id, the points and evals whose dry run succeeded.
    steps: dict[str, list[Step]]
    # Why the others failed.
    faults: list[Finding]


@dataclass
class Subject:
    """The project under check, and the base that it is compared with.

    Each part is worked out once, when a rule first asks for it, and raises InputError if a file that it needs cannot
    be read.
    """

    project: Project
    # A folder with the project's files, for dry runs.
    root: Path
    base: Project | None = None
    # The pull request that new entries must link to.
    pr: int | None = None
    allow_rewrite: bool = False
    # It is a change's base, checked only for the faults that it excuses.
    is_base: bool = False
    _files_by_script: dict[str, set[str]] = field(default_factory=dict, init=False)

    def read(self, path: str) -> bytes:
        """A missing file reads as an empty one."""
        return self.project.tree.read_once(path)

    def files_reached(self, script: str) -> set[str]:
        """The script, and the files that its code can reach."""
        if script not in self._files_by_script:
            self._files_by_script[script] = files_reached(script, self.project.tree)
        return self._files_by_script[script]

    @cached_property
    def slices(self) -> list[Slice]:
        """The whole search space of every valid config."""
        catalog = self.project.catalog
        keys = list(catalog.configs)
        refuse_too_many(catalog, keys)
        slices = []
        for key in keys:
            slices.extend(slices_of(catalog, key))
        return slices

    @cached_property
    def jobs(self) -> list[Job]:
        """One for each curve of each valid config."""
        return jobs_in(self.project, self.slices)

    def place(self, job: Job) -> Place:
        """The first search-space entry that asks for the job's curve."""
        places = [part.place for part in self.slices if part.curve.id == job.id]
        return places[0]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.root, self.project.runners)

    @cached_property
    def _dry_runs(self) -> _DryRuns:
        jobs = [job for job in self.jobs if job.script and driver_of(job).is_recorded]
        dry_runs = _DryRuns(steps={}, faults=[])
        for job, outcomes in zip(jobs, self.resolver.all_steps(jobs), strict=True):
            steps = dry_runs.steps.setdefault(job.id, [])
            for outcome in outcomes:
                if isinstance(outcome, InputError):
                    dry_runs.faults.extend(outcome.findings)
                else:
                    steps.append(outcome)
        return dry_runs

    def steps_of(self, job: Job) -> list[Step]:
        """The job's points and evals whose dry run succeeded. Empty if its script is not dry-run."""
        return self._dry_runs.steps.get(job.id, [])

    def recordings_of(self, job: Job) -> list[Recording]:
        """What the job's script does, for each of those steps and each of its roles."""
        recordings: list[Recording] = []
        for step in self.steps_of(job):
            recordings.extend(step.recordings.values())
        return recordings

    @cached_property
    def recipe_trials(self) -> list[RecipeTrial]:
        jobs = {job.id: job for job in self.jobs}
        trials: list[RecipeTrial] = []
        for part in self.slices:
            if part.curve.has_recipe:
                trials += trials_of(self.resolver, jobs[part.curve.id], part)
        return trials

    @cached_property
    def recipe_steps(self) -> list[tuple[Job, Step]]:
        """Of the recipes that we start ourselves."""
        return [(trial.job, trial.step) for trial in self.recipe_trials if trial.step]

    def dry_run_faults(self, rule: str) -> list[Finding]:
        return [fault for fault in self._dry_runs.faults if fault.rule == rule]

    @cached_property
    def entries(self) -> list[WrittenEntry]:
        """Those of the changelog file and its fragments. Of pull requests' files, only the new ones are read."""
        return read_entries(self.project)

    @cached_property
    def changelog_change(self) -> ChangelogChange | None:
        """None without a base, and also if the base's changelog is broken, since the change may be what repairs it."""
        entries = self.entries
        if not self.base:
            return None
        try:
            base_entries = read_entries(self.base)
        except InputError:
            return None
        return compare(self.base, self.project, base_entries, entries)

    @property
    def new_entries(self) -> list[WrittenEntry]:
        """The entries that the change adds or edits. Empty if there are no base entries to compare with."""
        return self.changelog_change.added if self.changelog_change else []

    @cached_property
    def resolved_new_entries(self) -> list[ResolvedEntry]:
        """The new entries, without those that are invalid or name an unknown key. The `files` rule reports those."""
        if not self.base:
            return []
        resolved = []
        for written in self.new_entries:
            try:
                entry = written.read()
                keys = keys_named(written, self.new_entries, self.base, self.project)
            except InputError:
                continue
            resolved.append(ResolvedEntry(written, entry, keys))
        return resolved
