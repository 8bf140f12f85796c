"""Why history, or a part of it, could not be used. Each fault is whole sentences, with a remedy where there is one."""

from collections.abc import Sequence
from datetime import UTC

from sweepgate.base.findings import count
from sweepgate.experiments.causes import TracedTrend
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_among
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.overall import curve_of
from sweepgate.verdict.samples import PointSamples, by_curve, gather
from sweepgate.verdict.trends import FEWEST_RUNS, Series

_MOST_NAMED = 2


def store_faults(history: History) -> list[str]:
    """The faults of the place and of the files that have been read so far."""
    faults = []
    outdated = history.store.why_outdated()
    if outdated:
        faults.append(f"History may be out of date. {outdated}")
    if not history.names:
        faults.append(f"History could not be used. {history.store.why_empty()}")
    return faults + file_faults(history)


def file_faults(history: History) -> list[str]:
    """One for each rule, so that a hundred damaged files do not hide one that needs an upgrade."""
    files_by_rule: dict[str, list[str]] = {}
    causes: dict[str, str] = {}
    for warning in history.warnings:
        files_by_rule.setdefault(warning.rule, []).append(warning.file)
        cause = warning.message.partition(": ")[2]
        causes.setdefault(warning.rule, f"{cause}. {warning.remedy}".strip())

    faults = []
    for rule, files in files_by_rule.items():
        if len(files) == 1:
            faults.append(f"History's file {files[0]} is left out: {causes[rule]}")
        else:
            faults.append(f"History has {len(files):,} files that are left out, such as {files[0]}: {causes[rule]}")
    return faults


def history_faults(
    history: History, head: Sequence[Run], past: Sequence[Run], comparison: Comparison, *, is_asked_for: bool = True
) -> list[str]:
    """`past` is what `runs_before` found for the head.

    Beside a given base, history only tells the noise. Unless it `is_asked_for` by name, nobody misses it there.
    """
    if not is_asked_for:
        return file_faults(history)
    of_curves = _curves_without_a_past(history, head, past, comparison) if history.names else []
    return store_faults(history) + of_curves


def search_faults(history: History, series: Series, unmatched_patterns: Sequence[str]) -> list[str]:
    """What `history trends` was asked to search, and could not."""
    if not history.names:
        return []
    faults = []
    for pattern in unmatched_patterns:
        faults.append(f"No curve in history matches {pattern} and has a valid point in an unflagged run.")
    if history.flags:
        faults.append(f"Left out: {count(len(history.flags), 'flagged run')}. `sweepgate history list` says why.")
    too_short = sum(1 for samples in series.values() if len(samples) < FEWEST_RUNS)
    if too_short:
        points = f"{too_short:,} of {count(len(series), 'point')}"
        faults.append(f"History has too few runs of {points} to show a trend, which takes {FEWEST_RUNS}.")
    return faults


def trend_faults(trends: Sequence[TracedTrend]) -> list[str]:
    unknown = sum(1 for traced in trends if traced.needs_fetch)
    if not unknown:
        return []
    return [
        f"History has {count(unknown, 'trend')} whose commits git cannot follow here. "
        "Use a clone that has them; if this one is shallow, run `git fetch --unshallow`."
    ]


def _curves_without_a_past(
    history: History, head: Sequence[Run], past: Sequence[Run], comparison: Comparison
) -> list[str]:
    points = gather(head, (), past).points
    measured = [point for point in points.values() if point.head_figures]
    # The verdict's own caveats explain these.
    explained = {curve_of(point) for point in (*comparison.incomparable, *comparison.same_measurement)}
    curves = by_curve(measured)
    lacking = [curve for curve, own in curves.items() if curve not in explained and not any(p.past for p in own)]
    if not lacking:
        return []

    head_time = min(run.time for run in head)
    flagged = [name for name in history.names if name in history.flags]
    later = [name for name in history.names_since(head_time) if name not in history.flags]
    in_flagged = _holdings(head, runs_among(history, flagged, head))
    in_unflagged = _holdings(head, [*past, *runs_among(history, later, head)])
    other_traffic = {point.namesake.curve: point.difference for point in points.values() if point.namesake}

    curves_by_reason: dict[str, list[str]] = {}
    for curve in lacking:
        if curve in other_traffic:
            reason = f"replayed other traffic: {other_traffic[curve]}."
        elif in_unflagged.get(curve) == "other":
            reason = f"are all later than the head, which is dated {head_time.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
        elif curve in in_flagged:
            reason = "are flagged. `sweepgate history list` says why."
        elif curve in in_unflagged:
            reason = "hold only this same measurement."
        else:
            reason = ""
        curves_by_reason.setdefault(reason, []).append(curve)

    absent = curves_by_reason.pop("", [])
    faults = [f"History's runs of {_named(own)} {reason}" for reason, own in curves_by_reason.items()]
    # The verdict already counts a few new curves among known ones.
    is_counted = len(absent) < len(curves) and {curve_of(point) for point in comparison.new}.issuperset(absent)
    if absent and not is_counted:
        stored = count(len(history.names), "run")
        faults.append(f"History has no run of {_named(absent)} that can be compared, among its {stored}.")
    return faults


def _holdings(head: Sequence[Run], stored: Sequence[Run]) -> dict[str, str]:
    """By curve of the head that the stored runs hold: `same` if they have only its own figures, or else `other`."""
    holdings: dict[str, str] = {}
    # As a base, runs are matched whatever their time.
    for point in gather(head, stored, ()).of_head:
        if _has_other_figures(point):
            holdings[point.key.curve] = "other"
        elif point.base:
            holdings.setdefault(point.key.curve, "same")
    return holdings


def _has_other_figures(point: PointSamples) -> bool:
    return any(sample.measurement.figures not in point.head_figures for sample in point.base)


def _named(curves: list[str]) -> str:
    if len(curves) <= _MOST_NAMED:
        return " and ".join(curves)
    return f"{curves[0]} and {count(len(curves) - 1, 'more curve')}"
