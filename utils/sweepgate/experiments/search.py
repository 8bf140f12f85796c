"""The first bad candidate of an ordered list. This only decides; the caller measures."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from sweepgate.results.scores import Score

# From a candidate's position and a repeat's number to a reading, or to None if the candidate does not run.
Measure = Callable[[int, int], float | None]

# The largest clearance, in standard errors.
CERTAIN = 99.0
# A failing score's clearance is at most minus this, even if it is only a hair below the floor.
_BARELY = 1e-9


class NoAnswerError(Exception):
    """The ends are not one good and one bad, so there is nothing to search between."""


class Suspects(NamedTuple):
    """Positions in the list. Any candidate between the two could not be run."""

    last_good: int
    first_bad: int


def first_bad(count: int, is_bad: Callable[[int], bool | None]) -> Suspects:
    """The first candidate is known to be good and the last to be bad. `is_bad` gives None to skip one."""
    good = 0
    bad = count - 1
    skipped: set[int] = set()
    while True:
        untried = [index for index in range(good + 1, bad) if index not in skipped]
        if not untried:
            return Suspects(good, bad)
        index = _nearest(untried, (good + bad) / 2)
        verdict = is_bad(index)
        if verdict is None:
            skipped.add(index)
        elif verdict:
            bad = index
        else:
            good = index


def _nearest(indexes: list[int], target: float) -> int:
    return min(indexes, key=lambda index: abs(index - target))


def clearance(score: Score) -> float:
    """How far a score is above its floor, in standard errors. It is negative if the score fails its gate."""
    share = score.value or 0
    distance = CERTAIN
    if 0 < share < 1:
        standard_error = math.sqrt(share * (1 - share) / score.answered)
        distance = min(abs(share - float(score.floor or 0)) / standard_error, CERTAIN)
    if score.fault():
        return -max(distance, _BARELY)
    return distance


@dataclass
class AccuracyJudge:
    """Its readings are clearances. One within a standard error of the floor is repeated, and the majority decides."""

    measure: Measure
    most_repeats: int

    def verify_ends(self, last: int) -> None:
        for index, name in ((0, "good"), (last, "bad")):
            bad = self.is_bad(index)
            if bad is None:
                raise NoAnswerError(f"the {name} end does not run, or cannot be judged")
            if bad != (name == "bad"):
                raise NoAnswerError(f"the {name} end is not {name}")

    def is_bad(self, index: int) -> bool | None:
        failed = 0
        passed = 0
        # A lead of two is enough.
        while failed + passed < self.most_repeats and abs(failed - passed) < 2:
            reading = self.measure(index, failed + passed)
            if reading is None:
                return None
            if abs(reading) >= 1:
                return reading < 0
            if reading < 0:
                failed += 1
            else:
                passed += 1
        return failed > passed


@dataclass
class MetricJudge:
    """Its readings are logs, and higher is better. A candidate goes with the end that it is nearer to."""

    measure: Measure
    most_repeats: int
    margin: float
    # By candidate.
    readings: dict[int, list[float]] = field(default_factory=dict)
    # The mean reading of each end.
    good: float = 0
    bad: float = 0

    def verify_ends(self, last: int) -> None:
        """Launch both ends until they are clearly further apart than the margin, or clearly not."""
        smallest_gap = math.log1p(self.margin)
        for repeats in range(1, max(self.most_repeats, 2) + 1):
            for index, name in ((0, "good"), (last, "bad")):
                if not self._add_reading(index):
                    raise NoAnswerError(f"the {name} end does not run, or cannot be judged")
            self.good = fmean(self.readings[0])
            self.bad = fmean(self.readings[last])
            gap = self.good - self.bad
            # One launch of each tells nothing about the noise.
            if repeats == 1:
                continue

            # Three standard errors of the difference of two means.
            doubt = 3 * self._noise() * math.sqrt(2 / repeats)
            if gap > max(smallest_gap, doubt):
                return
            if gap + doubt < smallest_gap:
                break

        hint = "it measured better; check their order" if gap < 0 else f"they are {math.expm1(gap):.1%} apart"
        raise NoAnswerError(f"the bad end is not clearly worse than the good one: {hint}")

    def is_bad(self, index: int) -> bool | None:
        """Launch a candidate until its mean is clearly on one side of the middle, or no repeat is left."""
        middle = (self.good + self.bad) / 2
        quarter_of_gap = (self.good - self.bad) / 4
        while self._add_reading(index):
            mean = fmean(self.readings[index])
            repeats = len(self.readings[index])
            too_near = max(quarter_of_gap, 2 * self._noise()) / math.sqrt(repeats)
            if abs(mean - middle) > too_near or repeats >= self.most_repeats:
                return mean < middle
        return None

    def _add_reading(self, index: int) -> bool:
        """Launch a candidate once more. Returns whether it ran."""
        readings = self.readings.setdefault(index, [])
        reading = self.measure(index, len(readings))
        if reading is None:
            return False
        readings.append(reading)
        return True

    def _noise(self) -> float:
        """The standard deviation between launches, pooled over all candidates."""
        squares = 0.0
        degrees_of_freedom = 0
        for readings in self.readings.values():
            if readings:
                mean = fmean(readings)
                squares += sum((reading - mean) ** 2 for reading in readings)
                degrees_of_freedom += len(readings) - 1
        return math.sqrt(squares / max(degrees_of_freedom, 1))
