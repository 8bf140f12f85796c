"""The outcome of a comparison. Its JSON is what `compare` and `ab` print."""

from datetime import datetime
from typing import Literal

from sweepgate.config.model import Model
from sweepgate.config.settings import Margins

Verdict = Literal["worse", "better", "inconclusive", "untested", "equivalent"]
# In the order in which tables list them.
VERDICTS: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "untested", "equivalent")
GOOD_NEWS: tuple[Verdict, ...] = ("better", "equivalent")

# repeats: the scatter of this comparison's own pairs. reruns: earlier runs of this curve or point.
# runner: those of all curves on its runner. prior: what is usual for the metric.
# assumed: a cautious guess, for a workload of which no real reruns are known.
NoiseSource = Literal["repeats", "reruns", "runner", "prior", "assumed"]


class Change(Model):
    """How one metric of one curve or point moved."""

    id: str
    metric: str
    # As ids spell it.
    workload: str = ""
    # Head over base, minus 1.
    change: float
    interval: tuple[float, float]
    verdict: Verdict
    pairs: int
    noise: NoiseSource
    # For `inconclusive`: further pairs, or absent if no sensible number would settle it.
    repeats_needed: int | None = None


class TradeOff(Model):
    """A curve that gained in one metric or point and lost, or seems to have lost, in another."""

    id: str
    gains: tuple[Change, ...]
    losses: tuple[Change, ...]


class Baseline(Model):
    """A run that the head was compared with."""

    # Its name in history, or its path.
    run: str
    commit: str | None = None
    # It had edits that the commit lacks.
    dirty: bool = False
    time: datetime
    curves: tuple[str, ...]
    # What differs from the head apart from the figures, such as the image or the node.
    differences: tuple[str, ...]


class Note(Model):
    # Of a curve or a point.
    id: str
    text: str
    # With such a note, the verdict is never `better` or `equivalent`.
    bars_good_news: bool = False


class Moment(Model):
    """A run at one end of a trend."""

    run: str
    commit: str | None = None
    time: datetime


class Trend(Model):
    """A lasting change in history: a step between two neighbouring runs, or a drift over many."""

    kind: Literal["step", "drift"]
    # Of the point that shows it.
    id: str
    metric: str
    # The level after it over the level before it, minus 1.
    change: float
    is_loss: bool
    start: Moment
    end: Moment
    runs: int
    # The levels, in seconds or tokens per second. One is absent if its runs have only a stand-in for the figure.
    # Those of a drift include any steps within it, which its `change` leaves out.
    before: float | None = None
    after: float | None = None


class Comparison(Model):
    version: int = 1
    verdict: Verdict
    margins: Margins
    curves: tuple[Change, ...]
    points: tuple[Change, ...]
    # By curve: what its metrics and points come to.
    curve_verdicts: dict[str, Verdict]
    # The curves whose figures are `worse` or `inconclusive`. A paired run can decide those, but mends no other doubt.
    to_confirm: tuple[str, ...] = ()
    trade_offs: tuple[TradeOff, ...]
    baselines: tuple[Baseline, ...]
    # The ids of the points that have no baseline, and of those that only the base has.
    new: tuple[str, ...]
    missing: tuple[str, ...]
    # By id: why. Such a point is also `new`, as all that it could be compared with replayed other traffic.
    incomparable: dict[str, str] = {}  # noqa: RUF012
    # By id: the run that made the measurement. Such a point is also `new`, as its only baseline is that measurement.
    same_measurement: dict[str, str] = {}  # noqa: RUF012
    # By id: the run that measured each point or eval that the head reused.
    reused: dict[str, str] = {}  # noqa: RUF012
    # By id: why. A lost point is one that the head should have delivered, and did not in some repeat.
    lost: dict[str, str]
    invalid: dict[str, str]
    failed_gates: dict[str, str]
    notes: tuple[Note, ...]
    drifts: tuple[Trend, ...]

    @property
    def fails(self) -> bool:
        return self.verdict == "worse" or bool(self.lost) or bool(self.failed_gates)
