"""The one answer to: did anything get worse or fail, by how much, against which baseline, and at what cost?

The terminal, both reports, the step summary and the pull request's comment all lead with it, in these words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sweepgate.base.findings import count
from sweepgate.render.answer_lines import Line, listed, shown_lines
from sweepgate.render.caveats import comparison_caveats
from sweepgate.render.costs import spent_text
from sweepgate.render.curve_lines import curve_lines
from sweepgate.render.failure_lines import failure_lines, is_eval
from sweepgate.render.verdicts import against
from sweepgate.results.costs import total_spent
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Comparison, Verdict
from sweepgate.verdict.judge import Judgement

# Worst first: what is said of one curve, and of several.
_FATES = {
    "worse": ("got worse", "got worse"),
    "suspected": ("may be worse", "may be worse"),
    "inconclusive": ("is undecided", "are undecided"),
    "better": ("got better", "got better"),
    "equivalent": ("is within the margins", "are within the margins"),
}
UNDECIDED = "Undecided means that these runs neither show a change beyond the margin nor rule one out."


@dataclass(frozen=True)
class Answer:
    """All of it is plain text, shown in this order. What is not known is empty, and is left out."""

    verdict: Verdict
    # What failed and what became of the curves, such as "Of 4 curves, 1 got worse and 3 are within the margins."
    summary: str
    # Every failure and every curve that moved. `lines` has those to lead with.
    all_lines: tuple[Line, ...] = ()
    # Whole sentences.
    baseline: str = ""
    cost: str = ""
    caveats: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        return f"Verdict: {self.verdict}. {self.summary}"

    @property
    def lines(self) -> list[Line]:
        """Worst first, and few enough to take in at a glance."""
        return shown_lines(self.all_lines)


def answer_of(
    head: Sequence[Run],
    judgement: Judgement | None = None,
    *,
    base: Sequence[Run] = (),
    history_faults: Sequence[str] = (),
) -> Answer:
    """Without a judgement, it still answers for failures and cost.

    `base` is given where it was measured for this comparison, as by `ab`, and so adds its cost and its failures.
    `history_faults` say why history, or a part of it, could not be used, as `history_faults.py` words it.
    """
    comparison = judgement.comparison if judgement else None
    failures = failure_lines(head, comparison, base)
    curves = curve_lines(comparison) if comparison else []
    spent = total_spent([*head, *base])

    caveats = list(history_faults)
    if comparison:
        if "inconclusive" in fates_of(comparison, curves).values():
            caveats.append(UNDECIDED)
        caveats += comparison_caveats(comparison, failed={name for line in failures for name in line.ids})

    about_curves = _about_curves(judgement, curves)
    if failures:
        summary = f"{failures_sentence(failures)} {about_curves}"
    elif all(run.lists_failures for run in head):
        summary = f"{about_curves} Nothing failed."
    else:
        # In a file of rows, a job that failed just leaves no row.
        summary = f"{about_curves} No failure is recorded."

    return Answer(
        verdict=comparison.verdict if comparison else "untested",
        summary=summary,
        all_lines=(*failures, *curves),
        baseline=against(comparison) if comparison else "",
        cost=spent_text(spent) if spent else "",
        caveats=tuple(caveats),
    )


def failures_sentence(failures: Sequence[Line]) -> str:
    evals = sum(len(line.ids) for line in failures if is_eval(line.subject))
    points = sum(len(line.ids) for line in failures) - evals
    counted = [count(number, noun) for number, noun in ((evals, "accuracy gate"), (points, "point")) if number]
    return f"{listed(counted)} failed."


def _about_curves(judgement: Judgement | None, lines: Sequence[Line]) -> str:
    if not judgement or not (judgement.has_baseline or judgement.comparison.missing):
        return "There is no baseline to compare with."
    if not judgement.comparison.curves:
        return "No point could be compared with the baseline."
    return curves_sentence(Counter(fates_of(judgement.comparison, lines).values()))


def fates_of(comparison: Comparison, lines: Sequence[Line]) -> dict[str, str]:
    """By curve: its verdict, or `suspected` where an inconclusive one seems to have lost."""
    fates: dict[str, str] = dict(comparison.curve_verdicts)
    for line in lines:
        if line.kind == "suspected":
            fates[line.curve] = line.kind
    return fates


def curves_sentence(tally: Counter[str]) -> str:
    """From how many curves have each of the fates that `fates_of` gives."""
    found = [fate for fate in _FATES if tally[fate]]
    total = tally.total()
    if len(found) == 1:
        of_one, of_several = _FATES[found[0]]
        if total == 1:
            return f"The one curve compared {of_one}."
        return f"{'Both' if total == 2 else f'All {total:,}'} curves compared {of_several}."

    clauses = []
    for fate in found:
        of_one, of_several = _FATES[fate]
        clauses.append(f"{tally[fate]:,} {of_one if tally[fate] == 1 else of_several}")
    return f"Of {total:,} curves compared, {listed(clauses)}."
