"""Leaves out the repeats that would drag a mean far enough to hide a loss."""

from sweepgate.verdict.comparison import Note
from sweepgate.verdict.metrics import THROUGHPUT, is_shift
from sweepgate.verdict.samples import PointSamples, Sample, distinct


def leave_out_odd_repeats(point: PointSamples) -> list[Note]:
    """Returns a note for each repeat that it removed from the point."""
    texts = []

    # A glob for the base easily takes in the head as well.
    of_head = point.head_figures
    not_the_head = [sample for sample in point.base if sample.measurement.figures not in of_head]
    if distinct(not_the_head) and len(distinct(not_the_head)) < len(distinct(point.base)):
        point.base = not_the_head
        texts.append("the base also holds the head's measurement, which is left out of it")

    odd = _odd_one(point.base)
    if odd:
        point.base = _without(odd, point.base)
        texts.append(f"{odd.run.name} is far from the base's other repeats, and is left out")

    # A head that is slow only now and then still has a fault, so only a fast one is left out.
    odd = _odd_one(point.head)
    if odd and odd is max(distinct(point.head), key=_throughput):
        point.head = _without(odd, point.head)
        texts.append(f"{odd.run.name} is far faster than the head's other repeats, and is left out")

    return [Note(id=point.key.curve, text=text) for text in texts]


def _odd_one(samples: list[Sample]) -> Sample | None:
    """The repeat that is a shift away from each of two or more others, which agree."""
    in_order = sorted(distinct(samples), key=_throughput)
    if len(in_order) < 3:
        return None
    for candidate, others in ((in_order[0], in_order[1:]), (in_order[-1], in_order[:-1])):
        others_agree = not is_shift(others[0].metrics, others[-1].metrics)
        if others_agree and all(is_shift(candidate.metrics, other.metrics) for other in others):
            return candidate
    return None


def _throughput(sample: Sample) -> float:
    return THROUGHPUT.value(sample.metrics) or 0


def _without(odd: Sample, samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.measurement.figures != odd.measurement.figures]
