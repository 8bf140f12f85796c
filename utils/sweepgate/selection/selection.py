"""What a person selects, and how it narrows slices and jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sweepgate.base.findings import COMMAND_LINE, InputError, did_you_mean
from sweepgate.config.catalog import Catalog, glob
from sweepgate.config.master import SCENARIOS
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.evals import eval_rows
from sweepgate.plan.expand import accuracy_only_slice, expand, one_per_row
from sweepgate.plan.jobs import Job, Point, Split
from sweepgate.selection.generator import Request, generate, selected_keys
from sweepgate.selection.sweep import Sweep


@dataclass(frozen=True)
class Selection:
    """Config keys, globs, ids and plan files; or, with none, the new changelog entries. Then filters."""

    patterns: Sequence[str] = ()
    # In place of patterns: what InferenceX's generator would select.
    generator: Request | None = None
    base_ref: str | None = None
    head_ref: str | None = None
    # Only configs whose content changed, whatever the changelog says.
    affected: bool = False
    allow_rewrite: bool = False
    framework: Sequence[str] = ()
    precision: Sequence[str] = ()
    runner: Sequence[str] = ()
    seq_lens: Sequence[str] = ()
    conc: Sequence[int] = ()
    max_conc: int = 0
    trim_conc: bool = False
    no_evals: bool = False
    evals_only: bool = False
    all_evals: bool = False
    split: Split = "curves"

    def admits_curve(self, curve: Curve) -> bool:
        filters = (
            (self.framework, curve.framework),
            (self.precision, curve.precision),
            (self.runner, curve.runner),
            (self.seq_lens, curve.workload.name),
        )
        return all(value in wanted for wanted, value in filters if wanted)

    def admits_conc(self, conc: int) -> bool:
        return (not self.conc or conc in self.conc) and (not self.max_conc or conc <= self.max_conc)

    def narrow(self, jobs: Iterable[Job]) -> list[Job]:
        """The parts of the jobs that pass the filters. One curve may be spread over several jobs."""
        kept = list(map(self._filtered, jobs))
        if not self.trim_conc:
            return kept
        by_conc = sorted(((p.conc, job.curve.id) for job in kept for p in job.points), reverse=True)
        lowest = {curve: conc for conc, curve in by_conc}
        return [
            job.model_copy(update={"points": tuple(p for p in job.points if p.conc == lowest[job.curve.id])})
            for job in kept
        ]

    def _filtered(self, job: Job) -> Job:
        skipped = "evals" if self.no_evals else "points" if self.evals_only else None
        job = job.model_copy(update={skipped: ()}) if skipped else job
        return job.keeping(lambda task: self.admits_curve(job.curve) and self.admits_conc(task.conc))


def key_pattern(pattern: str, catalog: Catalog) -> str:
    """The part of a pattern that names configs."""
    return pattern if pattern in catalog.documents else pattern.partition("/")[0]


def sweep_for_keys(keys: list[str], catalog: Catalog, *, all_evals: bool) -> Sweep:
    warnings = catalog.admit(keys)
    rows = one_per_row(expand(catalog, keys))
    return Sweep(rows, eval_rows(rows, everything=all_evals), {key: set(SCENARIOS) for key in keys}, warnings)


def sweep_for_generator(request: Request, catalog: Catalog, *, all_evals: bool) -> Sweep:
    files = {name.rpartition("/")[2] for name in request.config_files}
    keys = [
        key
        for key in selected_keys(request, catalog)
        if not files or catalog.place(key).file.rpartition("/")[2] in files
    ]
    warnings = catalog.admit(keys)
    rows = generate(request, catalog, keys)
    return Sweep(rows, eval_rows(rows, everything=all_evals), warnings=warnings)


def promised_evals(sweep: Sweep, catalog: Catalog, selection: Selection) -> list[Slice]:
    """An eval for each config with `accuracy` that InferenceX's rules, or the filters, leave without one."""

    def passing(curve: Curve, concs: Sequence[int]) -> list[int]:
        return [conc for conc in concs if selection.admits_curve(curve) and selection.admits_conc(conc)]

    covered = {part.curve.config_key for part in sweep.evals if passing(part.curve, part.eval_concs or ())}
    evals = []
    for key, scenarios in sweep.evaluated.items():
        config = catalog.configs[key]
        if not config.accuracy or key in covered:
            continue
        slices = expand(catalog, [key], scenarios) if any(config.items()) else [accuracy_only_slice(catalog, key)]
        options = [(part, conc) for part in slices for conc in passing(part.curve, part.concs)]
        if options:  # the longest context leaves most room for the questions
            part, conc = max(options, key=lambda option: (option[0].curve.workload.max_model_len, option[1]))
            evals.append(replace(part, eval_concs=(conc,)))
    return evals


def named_evals(sweep: Sweep, patterns: Sequence[str]) -> list[Slice]:
    """An eval's id selects it even where the rules would not have chosen it."""
    names = {pattern for pattern in patterns if pattern.endswith("/eval")}
    rows = sweep.throughput if names else []
    return [replace(row, eval_concs=(c,)) for row in rows for c in row.concs if row.curve.eval_id(c) in names]


def matching(jobs: list[Job], patterns: Sequence[str]) -> list[Job]:
    """Keep the tasks that a pattern names: by their id, their job's or curve's, or the start of those."""
    matchers = {pattern: glob(pattern.rstrip("/")).fullmatch for pattern in patterns}
    used = set()

    def wanted(job: Job, task: Point) -> bool:
        names = (task.id, job.id, job.curve.id, f"{job.config_key}/{job.curve.workload.name}", job.config_key)
        hits = {pattern for pattern, matches in matchers.items() if any(map(matches, names))}
        used.update(hits)
        return bool(hits)

    kept = [job.keeping(partial(wanted, job)) for job in jobs]
    ids = [name for job in jobs for name in (job.curve.id, *(task.id for task in job.tasks))]
    hint = "`sweepgate plan --format json` lists the ids."
    if unused := [pattern for pattern in patterns if pattern not in used]:
        errors = (COMMAND_LINE.error("unknown-key", f"`{p}` matches no id", did_you_mean(p, ids, hint)) for p in unused)
        raise InputError(*errors)
    return kept
