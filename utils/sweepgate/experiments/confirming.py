"""The paired run that settles what one run a side left open."""

import shlex
from collections.abc import Sequence

from sweepgate.results.runs import Run, measurements_in
from sweepgate.verdict.comparison import Comparison


def confirming_commands(comparison: Comparison, head: Sequence[Run]) -> list[str]:
    """An `ab` of the curves that are worse or inconclusive, for each commit that their baselines come from.

    There is none for result files, which name no config and no commit, nor for what was already measured in pairs.
    """
    paired = {change.id for change in comparison.curves if change.pairs > 1}
    concs_by_curve: dict[str, set[int]] = {}
    for measurement in measurements_in(head):
        if measurement.curve_id and not measurement.is_eval:
            concs_by_curve.setdefault(measurement.curve_id, set()).add(measurement.conc)

    # Baselines come oldest first, so a curve whose points have several ends up with the newest.
    base_commits = {}
    for baseline in comparison.baselines:
        for curve in baseline.curves:
            base_commits[curve] = baseline.commit

    curves_by_commit: dict[str, list[str]] = {}
    for curve in comparison.to_confirm:
        commit = base_commits.get(curve)
        if commit and curve in concs_by_curve and curve not in paired:
            curves_by_commit.setdefault(commit, []).append(curve)

    commands = []
    for commit, curves in curves_by_commit.items():
        concs: set[int] = set()
        for curve in curves:
            concs |= concs_by_curve[curve]
        commands.append(_ab_command(curves, sorted(concs), commit, head[0]))
    return commands


def _ab_command(curves: list[str], concs: list[int], base_commit: str, head: Run) -> str:
    words = ["sweepgate", "ab", *curves, "--base-ref", base_commit[:12]]
    # Uncommitted edits are only in the work tree, which is the default.
    if head.commit and not head.dirty:
        words += ["--head-ref", head.commit[:12]]
    words += ["--no-evals", "--conc"]
    words += [str(conc) for conc in concs]
    return shlex.join(words)
