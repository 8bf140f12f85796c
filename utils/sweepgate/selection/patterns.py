"""Selecting by name: config keys, globs, and the ids of curves, jobs, points and evals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sweepgate.base.findings import COMMAND_LINE, InputError, did_you_mean
from sweepgate.config.catalog import Catalog, glob
from sweepgate.plan.curves import Slice
from sweepgate.selection.sweep import Sweep


def keys_named(patterns: Iterable[str], catalog: Catalog) -> list[str]:
    """The config keys that the patterns name. An id names its config before the first slash."""
    key_patterns = []
    for pattern in patterns:
        if pattern in catalog.documents:  # a key may itself hold a slash
            key_patterns.append(pattern)
        else:
            key_patterns.append(pattern.partition("/")[0])
    return catalog.match_arguments(key_patterns)


def supported_patterns(patterns: Sequence[str], catalog: Catalog) -> Sequence[str]:
    """Without those that name only configs of which nothing is run. A warning has told why they match no id."""
    if not catalog.unsupported:
        return patterns
    not_run = {key for key in catalog.unsupported if not any(catalog.configs[key].workload_items())}
    return [pattern for pattern in patterns if not not_run.issuperset(keys_named([pattern], catalog))]


def matching(sweep: Sweep, patterns: Sequence[str]) -> Sweep:
    """Keep the points and evals that a pattern names. Raises InputError if a pattern names none."""
    if not sweep.throughput and not sweep.evals:
        return sweep
    matcher = _Matcher(patterns)

    throughput = []
    for row in sweep.throughput:
        concs = matcher.named_concs(row, row.concs, row.curve.point_id)
        if concs:
            throughput.append(replace(row, concs=concs))

    evals = []
    for row in sweep.evals:
        concs = matcher.named_concs(row, row.eval_concs or (), row.curve.eval_id)
        if concs:
            evals.append(replace(row, eval_concs=concs))

    unused = [pattern for pattern in patterns if pattern not in matcher.used]
    if unused:
        raise _unknown_ids(unused, sweep)
    return replace(sweep, throughput=throughput, evals=evals)


class _Matcher:
    """Matches points and evals against patterns, and remembers which patterns matched any."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._globs = {pattern: glob(pattern.rstrip("/")) for pattern in patterns}
        self.used: set[str] = set()

    def named_concs(self, row: Slice, concs: Iterable[int], id_at: Callable[[int], str]) -> tuple[int, ...]:
        """Those of `concs` that are named by their own id, or by that of their job, curve, workload or config."""
        curve = row.curve
        names_of_row = [curve.id, f"{curve.config_key}/{curve.workload.name}", curve.config_key]
        if row.job_id:
            names_of_row.append(row.job_id)

        named = []
        for conc in concs:
            if self._matches([id_at(conc), *names_of_row]):
                named.append(conc)
        return tuple(named)

    def _matches(self, names: list[str]) -> bool:
        matched = set()
        for pattern, expression in self._globs.items():
            if any(expression.fullmatch(name) for name in names):
                matched.add(pattern)
        self.used |= matched
        return bool(matched)


def _unknown_ids(patterns: list[str], sweep: Sweep) -> InputError:
    known_ids = sweep.task_ids()
    for row in sweep.throughput + sweep.evals:
        known_ids.add(row.curve.id)

    errors = []
    for pattern in patterns:
        remedy = did_you_mean(pattern, known_ids, "`sweepgate plan --format json` lists the ids.")
        errors.append(COMMAND_LINE.error("unknown-key", f"`{pattern}` matches no id", remedy))
    return InputError(*errors)
