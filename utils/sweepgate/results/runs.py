"""Measurements in one form, whether they come from a run folder, an `agg_bmk.json` or history."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sweepgate.config.model import Model
from sweepgate.results.scores import Score


class Setup(Model):
    """What a curve is, as far as InferenceX's rows tell."""

    model: str
    model_prefix: str | None = None
    runner: str
    gpu: str
    engine: str
    precision: str
    workload: str
    layout: str

    def name(self, *, by_prefix: bool = True) -> str:
        model = (by_prefix and self.model_prefix) or self.model
        config = "-".join([model, self.precision, self.runner.removeprefix("cluster:"), self.engine])
        return f"{config}/{self.workload}/{self.layout}"


class Measurement(Model):
    # Rows of an `agg_bmk.json` have none.
    curve_id: str | None = None
    setup: Setup
    conc: int
    is_eval: bool = False
    # Only of a valid point, under InferenceX's names and units.
    metrics: dict[str, float] = {}  # noqa: RUF012
    accuracy: Score | None = None
    problem: str | None = None
    quote: str | None = None
    notes: tuple[str, ...] = ()
    # Equal for two measurements of an unchanged recipe.
    fingerprint: str | None = None
    command: str | None = None
    server: str | None = None
    seconds: dict[str, float] = {}  # noqa: RUF012

    @property
    def curve(self) -> str:
        return self.curve_id or self.setup.name()

    @property
    def id(self) -> str:
        return f"{self.curve}/c{self.conc}{'/eval' * self.is_eval}"


class Run(Model):
    """One repeat: each curve's server was launched for it anew."""

    version: int = 1
    name: str
    time: datetime
    commit: str | None = None
    pr_link: str | None = None
    descriptions: tuple[str, ...] = ()
    measurements: tuple[Measurement, ...]


class PointKey(NamedTuple):
    curve: str
    conc: int

    def __str__(self) -> str:
        return f"{self.curve}/c{self.conc}"


Points = dict[PointKey, Measurement]


def aligned(run: Run, reference: Sequence[Measurement]) -> Points:
    """The run's points, under the names that their curves have in `reference`."""
    identify = _identity([*run.measurements, *reference])
    names = {identify(measurement): measurement.curve for measurement in reference}
    keyed = [(PointKey(names.get(identify(m), m.curve), m.conc), m) for m in run.measurements if not m.is_eval]
    counts = Counter(key for key, _ in keyed)
    ambiguous = {"metrics": {}, "problem": "several rows have this identity, so none can be matched"}
    return {key: m if counts[key] == 1 else m.model_copy(update=ambiguous) for key, m in keyed}


def _identity(measurements: Iterable[Measurement]) -> Callable[[Measurement], str]:
    """The most exact kind that all of them have."""
    measurements = list(measurements)
    if all(measurement.curve_id for measurement in measurements):
        return lambda measurement: measurement.curve
    by_prefix = all(measurement.setup.model_prefix for measurement in measurements)
    return lambda measurement: measurement.setup.name(by_prefix=by_prefix)
