"""The stored measurements that a run is judged against."""

from collections.abc import Sequence

from sweepgate.results.runs import Run
from sweepgate.verdict.matching import Points, aligned


def baseline(head: Run, history: Sequence[Run]) -> Run:
    """For each of the head's points, its newest valid measurement in `history`, which is given oldest first."""
    head_points = aligned(head, head.measurements)
    newest: Points = {}
    for run in history:
        for key, measurement in aligned(run, head.measurements).items():
            if key in head_points and measurement.metrics:
                newest[key] = measurement

    # The measurements come from different runs, some with ids and some without. The head's names suit them all.
    renamed = []
    for key, measurement in newest.items():
        identity = {"curve_id": head_points[key].curve_id, "setup": head_points[key].setup}
        renamed.append(measurement.model_copy(update=identity))
    return Run(name="history", time=head.time, measurements=tuple(renamed))
