"""From a selection to a plan: reads the repository, and leaves the deciding to `sweepgate.plan`."""

from functools import cache
from pathlib import Path

from sweepgate.config.changelog import WrittenEntry
from sweepgate.config.project import Project
from sweepgate.config.stored import read_stored
from sweepgate.findings import COMMAND_LINE, Finding, usage_error
from sweepgate.plan.changes import new_entries
from sweepgate.plan.curves import Curve
from sweepgate.plan.hazards import duplicate_jobs
from sweepgate.plan.jobs import Driver, Job, Plan, make_jobs, split_jobs
from sweepgate.plan.scripts import find_script, launched_elsewhere, uses_library
from sweepgate.plan.selection import (
    Selection,
    key_pattern,
    matching,
    named_evals,
    promised_evals,
    sweep_for_generator,
    sweep_for_keys,
)
from sweepgate.plan.sweep import Sweep, sweep_for_entries


def make_plan(project: Project, selection: Selection) -> tuple[Plan, list[Finding]]:
    """The plan, and warnings about it. Raises InputError for what cannot be planned."""
    files = [pattern for pattern in selection.patterns if pattern.endswith(".json")]
    patterns = [pattern for pattern in selection.patterns if pattern not in files]
    if len(files) > 1 or (files and (selection.base_ref or selection.head_ref or selection.all_evals)):
        raise usage_error("a plan file cannot be combined with another, with refs or with --all-evals", "Drop one.")
    plan, warnings = (read_stored(Plan, Path(files[0])), []) if files else _from_configs(project, selection)
    jobs = matching(list(plan.jobs), patterns) if patterns else plan.jobs
    narrowed = plan.with_jobs(split_jobs(map(selection.narrow, jobs), selection.split))
    if plan.jobs and not narrowed.jobs:
        warnings.append(COMMAND_LINE.warning("empty-plan", "the filters leave no job", "Loosen or drop them."))
    return narrowed, warnings


def jobs_of(project: Project, sweep: Sweep) -> list[Job]:
    @cache
    def driver(script: str | None) -> Driver:
        return "script" if script and not uses_library(project.tree.read(script) or b"") else "sweepgate"

    def launch(curve: Curve) -> tuple[str | None, Driver]:
        script = find_script(curve, project.runners.gpu_word(curve.runner), project.tree.paths)
        return script, "launcher" if launched_elsewhere(curve) else driver(script)

    return make_jobs(sweep.throughput, sweep.evals, launch)


def _from_configs(project: Project, selection: Selection) -> tuple[Plan, list[Finding]]:
    head = project.at(selection.head_ref) if selection.head_ref else project
    head.require_configs()
    catalog, base = head.catalog, None
    entries: list[WrittenEntry] = []
    if selection.generator:
        sweep = sweep_for_generator(selection.generator, catalog, all_evals=selection.all_evals)
    elif selection.patterns:
        keys = catalog.match_arguments(key_pattern(pattern, catalog) for pattern in selection.patterns)
        sweep = sweep_for_keys(keys, catalog, all_evals=selection.all_evals)
        sweep.evals += named_evals(sweep, selection.patterns)
    else:
        base = fork = head.fork_point(selection.base_ref or head.git.default_branch())
        entries = new_entries(fork.changelog, head.changelog, allow_rewrite=selection.allow_rewrite)
        options = {"all_evals": selection.all_evals, "evals_only": selection.evals_only}
        sweep = sweep_for_entries(entries, catalog, lambda: fork.catalog, **options)
    sweep.evals += promised_evals(sweep, catalog, selection)
    commit = head.tree.commit or head.git.find_commit("HEAD")
    plan = Plan(
        commit=commit,
        dirty=not head.tree.commit and head.differs_from(commit),
        base_commit=base.tree.commit if base else None,
        entries=tuple(entry.read() for entry in entries),
        jobs=tuple(jobs_of(head, sweep)),
    )
    return plan, sweep.warnings + duplicate_jobs(sweep.throughput)
