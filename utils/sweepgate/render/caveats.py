"""What a reader must know before trusting an answer: what was not compared, and what is in doubt."""

from sweepgate.base.findings import count
from sweepgate.render.answer_lines import shortened
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.metrics import METRICS

_MOST_OF_A_KIND = 2


def comparison_caveats(comparison: Comparison, failed: set[str]) -> list[str]:
    """`failed` are the ids that the answer already has as failures."""
    return [*_drifts(comparison), *_doubts(comparison), *_not_compared(comparison, failed)]


def _with_rest(caveat: str, rest: int, noun: str) -> str:
    return f"{caveat} (and {count(rest, noun)})." if rest else f"{caveat}."


def _drifts(comparison: Comparison) -> list[str]:
    if not comparison.drifts:
        return []
    worst = max(comparison.drifts, key=lambda drift: (drift.is_loss, abs(drift.change)))
    figure = f"{METRICS[worst.metric].title} {worst.change:+.1%} over {worst.runs} runs"
    return [_with_rest(f"History shows a drift of {worst.id}: {figure}", len(comparison.drifts) - 1, "more drift")]


def _doubts(comparison: Comparison) -> list[str]:
    """The notes that keep a verdict from being good news. The others are only counted."""
    curves_by_text: dict[str, list[str]] = {}
    for note in comparison.notes:
        if note.bars_good_news:
            curves_by_text.setdefault(note.text, []).append(note.id)

    caveats = []
    named = 0
    for text, curves in list(curves_by_text.items())[:_MOST_OF_A_KIND]:
        subject = curves[0] if len(curves) == 1 else count(len(curves), "curve")
        caveats.append(f"For {subject}, {shortened(text)}.")
        named += len(curves)
    if len(comparison.notes) > named:
        noun = "more note" if named else "note"
        caveats.append(f"The details have {count(len(comparison.notes) - named, noun)} on the comparison.")
    return caveats


def _not_compared(comparison: Comparison, failed: set[str]) -> list[str]:
    lost = failed.union(comparison.lost)
    explained = lost | comparison.incomparable.keys() | comparison.same_measurement.keys()
    # Where no point has a baseline, the verdict's sentence says so.
    has_baseline = bool(comparison.curves or comparison.same_measurement or comparison.incomparable)
    new = set(comparison.new) - explained if has_baseline else set()

    reasons = []
    if new:
        reasons.append(f"{count(len(new), 'point')} with no baseline")
    if comparison.same_measurement:
        reasons.append(f"{count(len(comparison.same_measurement), 'point')} with no baseline but the same measurement")
    if comparison.incomparable:
        difference = shortened(next(iter(comparison.incomparable.values())))
        points = count(len(comparison.incomparable), "point")
        reasons.append(f"{points} whose baseline replayed other traffic ({difference})")
    missing = set(comparison.missing) - lost
    if missing:
        reasons.append(f"{count(len(missing), 'point')} that only the baseline has")

    caveats = [f"Not compared: {'; '.join(reasons)}."] if reasons else []
    invalid = [(point, why) for point, why in comparison.invalid.items() if point not in lost]
    if invalid:
        point, why = invalid[0]
        caveats.append(_with_rest(f"{point} is not valid in the {shortened(why)}", len(invalid) - 1, "more point"))
    return caveats
