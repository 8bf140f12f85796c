"""Which point of one run is which point of another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sweepgate.results.runs import Measurement, Run

_AMBIGUOUS = "several rows have this identity, so none can be matched"


class PointKey(NamedTuple):
    curve: str
    conc: int

    def __str__(self) -> str:
        return f"{self.curve}/c{self.conc}"


Points = dict[PointKey, Measurement]


def aligned(run: Run, reference: Sequence[Measurement]) -> Points:
    """The run's points, without its evals, under the names that their curves have in `reference`."""
    identity = _most_exact_identity([*run.measurements, *reference])
    names = {identity(measurement): measurement.curve for measurement in reference}

    points: Points = {}
    for measurement in run.measurements:
        if measurement.is_eval:
            continue
        key = PointKey(names.get(identity(measurement), measurement.curve), measurement.conc)
        if key in points:
            measurement = measurement.model_copy(update={"metrics": None, "problem": _AMBIGUOUS})
        points[key] = measurement
    return points


def _most_exact_identity(measurements: list[Measurement]) -> Callable[[Measurement], str]:
    """Curve ids if all have one. Otherwise set-ups, with the model's prefix if all have that."""
    if all(measurement.curve_id for measurement in measurements):
        return lambda measurement: measurement.curve
    by_prefix = all(measurement.setup.model_prefix for measurement in measurements)
    return lambda measurement: measurement.setup.name(by_prefix=by_prefix)
