"""The first bad candidate of an ordered list. It only decides; the caller measures."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from sweepgate.results.scores import Score

# For a candidate's position and a repeat's number: a reading, or None if it does not run.
Measure = Callable[[int, int], float | None]


class NoAnswerError(Exception):
    pass


class Suspects(NamedTuple):
    last_good: int
    # Those between the two could not be run.
    first_bad: int


def first_bad(count: int, is_bad: Callable[[int], bool | None]) -> Suspects:
    """The first candidate is known to be good and the last to be bad. `is_bad` gives None to skip one."""
    good, bad, skipped = 0, count - 1, set()
    while open_ones := [index for index in range(good + 1, bad) if index not in skipped]:
        index = min(open_ones, key=lambda index: abs(2 * index - good - bad))
        verdict = is_bad(index)
        if verdict is None:
            skipped.add(index)
        else:
            good, bad = (good, index) if verdict else (index, bad)
    return Suspects(good, bad)


def clearance(score: Score) -> float:
    """How far a score is above its floor, in standard errors. Below 0 it fails the gate."""
    share = score.value or 0
    error = max(math.sqrt(share * (1 - share) / score.answered), 1e-9)
    distance = abs(share - float(score.floor or 0)) / error if 0 < share < 1 else math.inf
    return -max(min(distance, 99), 1e-9) if score.fault() else min(distance, 99)


@dataclass
class AccuracyJudge:
    """Readings are clearances. One within a standard error of the floor is repeated, and the majority decides."""

    measure: Measure
    most_repeats: int

    def verify_ends(self, last: int) -> None:
        for index, name, expected in ((0, "good", False), (last, "bad", True)):
            if (verdict := self.is_bad(index)) != expected:
                raise NoAnswerError(f"the {name} end {'does not run' if verdict is None else f'is not {name}'}")

    def is_bad(self, index: int) -> bool | None:
        votes: list[bool] = []
        while len(votes) < self.most_repeats and abs(2 * sum(votes) - len(votes)) < 2:
            if (reading := self.measure(index, len(votes))) is None:
                return None
            if abs(reading) >= 1:
                return reading < 0
            votes.append(reading < 0)
        return 2 * sum(votes) > len(votes)


@dataclass
class MetricJudge:
    """Readings are logs, with higher being better. A candidate goes with the end that it is nearer to."""

    measure: Measure
    most_repeats: int
    margin: float
    readings: dict[int, list[float]] = field(default_factory=dict)
    good: float = 0
    bad: float = 0

    def verify_ends(self, last: int) -> None:
        for repeat in range(max(self.most_repeats, 2)):
            for index, name in ((0, "good"), (last, "bad")):
                if not self._add_reading(index):
                    raise NoAnswerError(f"the {name} end does not run")
            self.good, self.bad = fmean(self.readings[0]), fmean(self.readings[last])
            gap, doubt = self.good - self.bad, 3 * self._noise() * math.sqrt(2 / (repeat + 1))
            if repeat and gap > max(math.log1p(self.margin), doubt):
                return
            if repeat and gap + doubt < math.log1p(self.margin):
                break
        hint = "it measured better; check their order" if gap < 0 else f"they are {math.expm1(gap):.1%} apart"
        raise NoAnswerError(f"the bad end is not clearly worse than the good one: {hint}")

    def is_bad(self, index: int) -> bool | None:
        middle, gap = (self.good + self.bad) / 2, self.good - self.bad
        while self._add_reading(index):
            mean, repeats = fmean(self.readings[index]), len(self.readings[index])
            if (
                abs(mean - middle) > max(gap / 4, 2 * self._noise()) / math.sqrt(repeats)
                or repeats >= self.most_repeats
            ):
                return mean < middle
        return None

    def _add_reading(self, index: int) -> bool:
        readings = self.readings.setdefault(index, [])
        reading = self.measure(index, len(readings))
        readings += [] if reading is None else [reading]
        return reading is not None

    def _noise(self) -> float:
        """The standard deviation between launches, pooled over all candidates."""
        groups = [readings for readings in self.readings.values() if readings]
        squares = sum((reading - fmean(readings)) ** 2 for readings in groups for reading in readings)
        return math.sqrt(squares / max(sum(len(readings) - 1 for readings in groups), 1))
