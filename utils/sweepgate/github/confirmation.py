"""The ending of a confirmation: its pairs, together with all that the sweep before it found."""

from dataclasses import dataclass, replace

from sweepgate.base.findings import count
from sweepgate.config.policy import Policy
from sweepgate.github.decision import Decision
from sweepgate.github.delivered_runs import advice_on_logs, run_of_repeat
from sweepgate.github.ending import (
    Ending,
    VerdictText,
    advice_on_verdict,
    confirmation_table,
    fails_for_worse,
    short_verdict,
)
from sweepgate.github.paired_results import PairedResults
from sweepgate.github.request import Request
from sweepgate.github.state_answer import after_pairs
from sweepgate.github.state_changes import after_confirmation, without_counterparts
from sweepgate.github.sweep_ending import verdict_tables
from sweepgate.github.sweep_state import SweepState
from sweepgate.github.workflow import Workflow
from sweepgate.render.answer import Answer
from sweepgate.render.curve_table import curve_table, failure_table
from sweepgate.render.plans import short_commit
from sweepgate.render.tables import Table, findings_table
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import GOOD_NEWS, VERDICTS, Comparison, Verdict


@dataclass(frozen=True)
class JudgedPairs:
    results: PairedResults
    head: list[Run]
    comparison: Comparison
    answer: Answer

    @property
    def whole(self) -> bool:
        return self.results.whole and not self.comparison.lost


def runs_of_both_sides(results: PairedResults, sweep: SweepState) -> tuple[list[Run], list[Run]]:
    """The repeats of the base and those of the head, to be judged.

    A confirmation runs no evals, and a script that measures itself is never probed. Where an eval of this very commit
    passed in the sweep, the head's output has been checked all the same.
    """
    base = [run_of_repeat(repeat) for repeat in results.base]
    evaluated = {curve.id for curve in sweep.curves if curve.evaluated}
    head = []
    for repeat in results.head:
        run = run_of_repeat(repeat)
        measurements = []
        for measurement in run.measurements:
            if measurement.curve in evaluated:
                details = measurement.details.model_copy(update={"unprobed": False})
                measurement = measurement.model_copy(update={"details": details})
            measurements.append(measurement)
        head.append(run.model_copy(update={"measurements": tuple(measurements)}))
    return base, head


def ending_of_confirmation(
    workflow: Workflow,
    policy: Policy,
    request: Request,
    before: SweepState,
    decision: Decision,
    pairs: JudgedPairs | None,
) -> Ending:
    """`pairs` is None if none were run. The status is never better than the delivery of the sweep left it."""
    sweep = _state_after(workflow, before, decision, pairs)
    has_failed = not pairs.whole if pairs else decision.action != "skip"
    verdict = _verdict_text(sweep, pairs, has_failed=has_failed)

    state = sweep.delivery
    if has_failed or fails_for_worse(policy, request, verdict.word):
        state = "failure"
    summary = _summary(sweep, decision, pairs)

    answer = after_pairs(workflow, pairs.answer if pairs else None, sweep, verdict.word)
    advice = advice_on_logs(workflow, answer)
    if sweep.delivery == "failure":
        advice.append("The sweep itself failed, which no confirmation mends. Comment `/ci run` to sweep again.")
    if has_failed:
        advice.append(
            "This confirmation is incomplete, so the status fails. Comment `/ci retry` to repeat what failed."
        )
    advice += advice_on_verdict(policy, request, verdict.word, sweep)

    findings = list(decision.findings)
    problems = {}
    sections = {"Confirmation": confirmation_table(workflow, list(sweep.curves))}
    curves = None
    if pairs:
        findings += pairs.results.warnings
        problems["Failures"] = failure_table(answer)
        problems["Failures by repeat"] = _problems(pairs)
        # The repeats of the base are all of one commit, so one row says all.
        one_baseline = pairs.comparison.model_copy(update={"baselines": pairs.comparison.baselines[-1:]})
        sections |= verdict_tables(one_baseline)
        answer = replace(answer, baseline=_name_baseline(pairs))
        curves = curve_table(pairs.answer, pairs.head, pairs.comparison)
    problems["Findings"] = findings_table(findings)

    how_to_sweep = request.how_to_sweep if state == "pending" else ""
    return Ending(state, summary, sweep, problems, sections, verdict, answer, curves, how_to_sweep, tuple(advice))


def _state_after(workflow: Workflow, before: SweepState, decision: Decision, pairs: JudgedPairs | None) -> SweepState:
    sweep = before.model_copy(update={"last_run": workflow.run_id})
    if decision.action == "skip":
        return without_counterparts(sweep, paired=())
    if not pairs:
        return sweep

    results = pairs.results
    # The plan is only data too. It must hold every point that a curve's verdict rests on.
    planned = results.head[0].head_curves
    paired = []
    for curve in sweep.open_curves:
        if all(f"{curve.id}/c{conc}" in planned for conc in curve.concs):
            paired.append(curve.id)
    return after_confirmation(
        without_counterparts(sweep, paired),
        pairs.comparison,
        with_gaps=results.curves_with_gaps,
        repeats=len(results.head),
        run_id=workflow.run_id,
    )


def _summary(sweep: SweepState, decision: Decision, pairs: JudgedPairs | None) -> str:
    """Such as `12 of 12 paired and 2 of 2 planned results delivered`, where the second count is the sweep's."""
    if not pairs:
        # That nothing could be paired is no fault. The verdict and the table of curves say it.
        if decision.action == "skip":
            return sweep.summary
        return f"{sweep.summary}; not confirmed, as {decision.reason}"
    summary = f"{pairs.results.delivered} of {pairs.results.planned} paired and {sweep.summary}"
    if pairs.results.whole and not pairs.whole:
        summary += "; some pairs have no usable figures"
    return summary


def _verdict_text(sweep: SweepState, pairs: JudgedPairs | None, *, has_failed: bool) -> VerdictText:
    comparison = pairs.comparison if pairs else None
    word = sweep.verdict
    clauses = []
    if comparison and comparison.verdict == "worse":
        # That includes a point that the merge base delivered and the head did not.
        word = "worse"
    elif has_failed and word in GOOD_NEWS:
        word = "inconclusive"

    if sweep.lost_a_working_point or (comparison and comparison.lost):
        clauses.append("points were not delivered")
    settled = [curve.verdict for curve in sweep.curves if curve.stage == "settled"]
    if settled:
        clauses.append(f"settled in pairs: {_tally_text(settled)}")
    unsettled = [curve.verdict for curve in sweep.curves if curve.stage != "settled"]
    if unsettled:
        clauses.append(f"not settled: {_tally_text(unsettled)}")
    if sweep.others:
        clauses.append(f"{count(sum(sweep.others.values()), 'other curve')} as in the sweep")
    if comparison and comparison.trade_offs:
        clauses.append(count(len(comparison.trade_offs), "trade-off"))
    if sweep.bars_good_news and word == "inconclusive":
        clauses.append("see the problems and notes")
    return VerdictText(word, f"{word} ({'; '.join(clauses)})", short_verdict(word, sweep, comparison))


def _tally_text(verdicts: list[Verdict]) -> str:
    """Such as `1 curve worse, 2 curves equivalent`."""
    parts = []
    for verdict in VERDICTS:
        if verdict in verdicts:
            parts.append(f"{count(verdicts.count(verdict), 'curve')} {verdict}")
    return ", ".join(parts)


def _name_baseline(pairs: JudgedPairs) -> str:
    baselines = pairs.comparison.baselines
    if not baselines:
        return ""
    newest = baselines[-1]
    commit = short_commit(newest.commit or "unknown")
    return (
        f"The baseline of the pairs is the merge base, {commit}, measured on {newest.time:%Y-%m-%d}. "
        f"Each side was launched {len(pairs.results.head)} times, in turns on one node."
    )


def _problems(pairs: JudgedPairs) -> Table:
    """The answer names a point once, however many of its repeats failed."""
    rows = []
    for repeat in pairs.results.repeats:
        for result in repeat.delivery.results:
            if result.failure:
                rows.append((repeat.name, result.id, str(result.status), result.failure.summary))
        rows += [(repeat.name, point, "missing", "no result was delivered") for point in repeat.delivery.missing]
    return Table(("Run", "Point", "Status", "Cause"), rows)
