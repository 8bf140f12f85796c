"""The answer for a commit, where earlier runs of it know more than the one that has just ended."""

from collections import Counter
from dataclasses import replace

from sweepgate.base.findings import count
from sweepgate.github.ending import why_it_stands
from sweepgate.github.sweep_state import CurveState, SweepState
from sweepgate.github.workflow import Workflow
from sweepgate.render.answer import UNDECIDED, Answer, curves_sentence, failures_sentence
from sweepgate.render.answer_lines import Kind, Line
from sweepgate.verdict.comparison import Verdict

_KINDS: dict[str, Kind] = {"worse": "worse", "suspected": "suspected", "better": "better"}


def with_confirmed(workflow: Workflow, answer: Answer | None, confirmed: list[CurveState]) -> Answer:
    """A sweep's answer, led by the curves that pairs have confirmed as `worse`. No later sweep takes that back."""
    answer = answer or Answer("worse", "")
    of_sweep = {line.curve: line for line in answer.all_lines if line.kind != "failed"}
    lines = []
    for curve in confirmed:
        line = of_sweep.get(curve.id)
        lines.append(_line(workflow, curve, "worse", line if line and line.kind == "worse" else None))

    ids = {curve.id for curve in confirmed}
    lines += [line for line in answer.all_lines if line.kind == "failed" or line.curve not in ids]
    summary = f"Paired runs of this commit have confirmed that {count(len(confirmed), 'curve')} got worse."
    if answer.summary:
        summary += f" This sweep alone found: {answer.summary}"
    return replace(answer, verdict="worse", summary=summary, all_lines=tuple(lines))


def after_pairs(workflow: Workflow, of_pairs: Answer | None, sweep: SweepState, verdict: Verdict) -> Answer:
    """The answer of a confirmation's pairs, widened to all of the sweep's curves. Without pairs, the state's alone."""
    of_pairs = of_pairs or Answer(verdict, "")
    failures = [line for line in of_pairs.all_lines if line.kind == "failed"]
    paired = {line.curve: line for line in of_pairs.all_lines if line.kind != "failed"}

    tally: Counter[str] = Counter({str(fate): curves for fate, curves in sweep.others.items()})
    lines = []
    # The pairs' lines have the largest change first.
    places = {curve: place for place, curve in enumerate(paired)}
    for curve in sorted(sweep.curves, key=lambda curve: places.get(curve.id, len(places))):
        fate = "suspected" if curve.verdict == "inconclusive" and curve.suspected_loss else curve.verdict
        tally[fate] += 1
        if fate in _KINDS:
            lines.append(_line(workflow, curve, _KINDS[fate], paired.get(curve.id)))

    sentences = [failures_sentence(failures)] if failures else []
    if sweep.delivery == "failure":
        sentences.append("The sweep before these pairs had failures.")
    if tally:
        sentences.append(curves_sentence(tally))
    sentences.append(_about_settling(sweep))

    caveats = [caveat for caveat in of_pairs.caveats if caveat != UNDECIDED]
    if tally["inconclusive"]:
        caveats.insert(0, UNDECIDED)
    if sweep.bars_good_news and verdict == "inconclusive":
        caveats.append("A failure or a note in the details keeps the verdict from being better or equivalent.")
    summary = " ".join(sentences)
    return replace(of_pairs, verdict=verdict, summary=summary, all_lines=(*failures, *lines), caveats=tuple(caveats))


def _about_settling(sweep: SweepState) -> str:
    settled = sum(curve.stage == "settled" for curve in sweep.curves)
    unsettled = len(sweep.curves) - settled
    if not settled:
        return "Paired runs have settled no curve."
    rest = f", and left {unsettled:,} unsettled" if unsettled else ""
    return f"Paired runs have settled {count(settled, 'curve')}{rest}."


def _line(workflow: Workflow, curve: CurveState, kind: Kind, measured: Line | None) -> Line:
    """The state keeps no figures, so a curve has them only if this run measured its change."""
    why = why_it_stands(workflow, curve)
    if not measured:
        return Line(kind, curve.id, f"{why}.", curve=curve.id)
    return replace(measured, kind=kind, text=f"{measured.text} {why[0].upper()}{why[1:]}.")
