"""How a run ended: the state and the text of its status, and what its comment says."""

from dataclasses import dataclass, field

from sweepgate.base.findings import count
from sweepgate.config.policy import Policy
from sweepgate.github.pulls import LONGEST_DESCRIPTION, State
from sweepgate.github.request import COMMENT_TO_SWEEP, Request
from sweepgate.github.sweep_state import CurveState, SweepState, state_marker
from sweepgate.github.workflow import Workflow
from sweepgate.render.answer import Answer
from sweepgate.render.tables import Table
from sweepgate.verdict.comparison import VERDICTS, Comparison, Verdict
from sweepgate.verdict.metrics import METRICS


@dataclass(frozen=True)
class VerdictText:
    word: Verdict
    # For the status, in one line of any length.
    full: str
    # For a status that has no room for that.
    short: str


@dataclass(frozen=True)
class Ending:
    state: State
    # Such as "2 of 2 planned results delivered".
    summary: str
    sweep: SweepState
    # What went wrong. These tables come first, and get their room first.
    problems: dict[str, Table]
    sections: dict[str, Table] = field(default_factory=dict)
    # These three are None if nothing was to be measured.
    verdict: VerdictText | None = None
    answer: Answer | None = None
    # The short table that follows the answer.
    curves: Table | None = None
    # What the author must do about new entries that are still not measured.
    how_to_sweep: str = ""
    # Sentences in Markdown: why the status is what it is, and what to do next.
    advice: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        return self._with_instruction(self.how_to_sweep)

    @property
    def description(self) -> str:
        """The text of the status. To fit, it gives up the verdict's details, and then the longer instruction."""
        if not self.verdict:
            return self.headline
        for verdict in (self.verdict.full, self.verdict.short, self.verdict.word):
            text = f"{verdict}; {self.headline}"
            if len(text) <= LONGEST_DESCRIPTION:
                return text
        return f"{self.verdict.word}; {self._with_instruction(COMMENT_TO_SWEEP)}"

    def _with_instruction(self, instruction: str) -> str:
        if not self.how_to_sweep:
            return self.summary
        return f"{self.summary}; for the new entries, {instruction}"


def fails_for_worse(policy: Policy, request: Request, verdict: Verdict) -> bool:
    """What is on main has been merged, so failing its status would stop nothing."""
    return verdict == "worse" and policy.fail_on_worse and bool(request.pr)


def advice_on_verdict(policy: Policy, request: Request, verdict: Verdict, sweep: SweepState) -> list[str]:
    """What a `worse` does to a pull request's status, and how to settle the open curves."""
    advice = []
    if fails_for_worse(policy, request, verdict):
        advice.append("The status fails because the verdict is `worse` and `fail-on-worse` is set.")
    elif verdict == "worse" and request.pr:
        advice.append("A verdict of `worse` does not fail the status, as `fail-on-worse` is not set.")

    # A `/sweep` keeps no state, as it does not speak for the change.
    if not sweep.open_curves or not request.pr or request.selection:
        return advice
    curves = count(len(sweep.open_curves), "curve")
    if state_marker(sweep):
        advice.append(
            f"Comment `/ci confirm` to settle {curves} with a verdict of `worse` or `inconclusive`, "
            "by paired runs against the merge base on one node."
        )
    else:
        advice.append(f"With {curves} open, there are too many to confirm here. Run `sweepgate ab` on some of them.")
    return advice


def short_verdict(verdict: Verdict, sweep: SweepState, comparison: Comparison | None) -> str:
    """Such as `worse (2 of 8 curves, such as TPOT +12.0%)`. A figure is only ever that of a loss."""
    tally = sweep.tally
    if not tally[verdict]:
        return verdict
    details = f"{tally[verdict]} of {count(tally.total(), 'curve')}"
    if comparison:
        losses = [change for change in comparison.curves if change.verdict == "worse"]
        if losses:
            details += f", such as {METRICS[losses[0].metric].title} {losses[0].change:+.1%}"
        if comparison.trade_offs:
            details += f"; {count(len(comparison.trade_offs), 'trade-off')}"
    return f"{verdict} ({details})"


def verdict_of_sweep(sweep: SweepState, comparison: Comparison, answer: Answer) -> VerdictText:
    """Where there is room, the status names the worst curve, as in `worse (1 of 8 curves: ID, TPOT +12.0%)`."""
    short = short_verdict(comparison.verdict, sweep, comparison)
    losses = [line for line in answer.all_lines if line.kind == "worse"]
    if not losses:
        return VerdictText(comparison.verdict, short, short)
    worst = losses[0].changes[0]
    share = f"{len(losses)} of {count(len(comparison.curve_verdicts), 'curve')}"
    named = f"{'worst is ' if losses[1:] else ''}{worst.id}, {METRICS[worst.metric].title} {worst.change:+.1%}"
    return VerdictText(comparison.verdict, f"{comparison.verdict} ({share}: {named})", short)


def confirmation_table(workflow: Workflow, curves: list[CurveState]) -> Table:
    """What has become of the curves that a sweep left open. The weightiest verdicts come first."""
    rows = []
    for curve in sorted(curves, key=lambda curve: VERDICTS.index(curve.verdict)):
        rows.append((curve.id, curve.first_verdict, curve.verdict, why_it_stands(workflow, curve)))
    return Table(("Curve", "In the sweep", "Now", "Why"), rows)


def why_it_stands(workflow: Workflow, curve: CurveState) -> str:
    if curve.stage == "unpaired":
        lacks = "lacks this curve or some of its points"
        return f"not rerun: the merge base {lacks}, or has it on another runner or with other traffic"
    if not curve.paired_in:
        return "still open: not all of its pairs were delivered"
    run = "this run" if curve.paired_in == workflow.run_id else f"run {curve.paired_in}"
    if curve.stage == "settled":
        return f"settled by the pairs of {run}"
    if curve.verdict == "worse":
        return f"still open: the pairs of {run} neither prove nor refute the loss"
    return f"still open: the pairs of {run} do not decide it"
