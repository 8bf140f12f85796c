"""From a selection to a plan: reads the repository, and leaves the deciding to `sweepgate.plan`."""

from pathlib import Path

from sweepgate.base.findings import COMMAND_LINE, Finding, usage_error
from sweepgate.changelog.entries import WrittenEntry, read_entries
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.project import Project
from sweepgate.config.stored import read_stored
from sweepgate.launch.scripts import jobs_in, self_driven_scripts
from sweepgate.plan.jobs import Plan, split_jobs
from sweepgate.selection.affected import affected
from sweepgate.selection.commands import with_command_diffs
from sweepgate.selection.hazards import duplicate_jobs
from sweepgate.selection.selection import (
    Selection,
    key_pattern,
    matching,
    named_evals,
    promised_evals,
    sweep_for_generator,
    sweep_for_keys,
)
from sweepgate.selection.sweep import sweep_for_entries


def make_plan(project: Project, selection: Selection) -> tuple[Plan, list[Finding]]:
    """The plan, and warnings about it. Raises InputError for what cannot be planned."""
    files = [pattern for pattern in selection.patterns if pattern.endswith(".json")]
    patterns = [pattern for pattern in selection.patterns if pattern not in files]
    if len(files) > 1 or (
        files and (selection.base_ref or selection.head_ref or selection.affected or selection.all_evals)
    ):
        raise usage_error("a plan file cannot be combined with another, refs, --affected or --all-evals", "Drop one.")
    plan, warnings = (read_stored(Plan, Path(files[0])), []) if files else _from_configs(project, selection)
    jobs = matching(list(plan.jobs), patterns) if patterns and plan.jobs else plan.jobs
    # The jobs of a plan file were split when it was made.
    self_driven = (
        set() if files else self_driven_scripts(project.at(selection.head_ref) if selection.head_ref else project, jobs)
    )
    narrowed = plan.with_jobs(split_jobs(selection.narrow(jobs), selection.split, self_driven))
    if plan.jobs and not narrowed.jobs:
        warnings.append(COMMAND_LINE.warning("empty-plan", "the filters leave no job", "Loosen or drop them."))
    return narrowed, warnings


def _from_configs(project: Project, selection: Selection) -> tuple[Plan, list[Finding]]:
    head = project.at(selection.head_ref) if selection.head_ref else project
    head.require_configs()
    catalog, named = head.catalog, selection.generator or selection.patterns
    base = head.fork_point(selection.base_ref) if selection.base_ref or selection.affected or not named else None
    changes = affected(base, head) if base else []
    entries: list[WrittenEntry] = []
    if selection.generator:
        sweep = sweep_for_generator(selection.generator, catalog, all_evals=selection.all_evals)
    elif base and not named and not selection.affected:
        entries = new_entries(read_entries(base), read_entries(head), allow_rewrite=selection.allow_rewrite)
        options = {"all_evals": selection.all_evals, "evals_only": selection.evals_only}
        sweep = sweep_for_entries(entries, catalog, lambda: base.catalog, **options)
    else:
        keys = catalog.match_arguments(key_pattern(pattern, catalog) for pattern in selection.patterns or ["*"])
        if selection.affected:
            changed = {change.config_key for change in changes}
            keys = [key for key in keys if key in changed]
        sweep = sweep_for_keys(keys, catalog, all_evals=selection.all_evals)
        sweep.evals += named_evals(sweep, selection.patterns)
    sweep.evals += promised_evals(sweep, catalog, selection)
    jobs = jobs_in(head, sweep.throughput, sweep.evals)
    planned = {job.config_key for job in jobs}
    commit = head.tree.commit or head.git.find_commit("HEAD")
    plan = Plan(
        commit=commit,
        dirty=not head.tree.commit and head.differs_from(commit),
        base_commit=base.tree.commit if base else None,
        entries=tuple(entry.read() for entry in entries),
        changes=tuple(with_command_diffs(base, head, (c for c in changes if c.config_key in planned)) if base else ()),
        jobs=tuple(jobs),
    )
    return plan, sweep.warnings + duplicate_jobs(sweep.throughput)
