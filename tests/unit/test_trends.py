"""Steps and drift, on planted histories."""

import math
import random

import pytest

from made_up import compared, measurement, run
from sweepgate.config.settings import Margins
from sweepgate.verdict.trends import find_trends, series_in, series_of


def history(levels, noise=0.002, seed=0, metric="throughput"):
    chance = random.Random(seed)
    runs = []
    for night, level in enumerate(levels):
        value = level * math.exp(chance.gauss(0, noise))
        runs.append(run(measurement(**{metric: value}), on=night, commit=f"commit{night}"))
    return runs


def trends(runs):
    found = find_trends(series_in(runs), Margins())
    return [(trend.kind, round(trend.change, 2), trend.start.commit, trend.end.commit) for trend in found]


def test_steps_are_named_by_the_commits_on_both_sides():
    assert trends(history([100] * 6 + [90] * 5 + [108] * 4)) == [
        ("step", -0.1, "commit5", "commit6"),
        ("step", 0.2, "commit10", "commit11"),
    ]


@pytest.mark.parametrize("position", [0, 1, 5, 10, 11])
def test_one_odd_run_is_no_trend(position):
    levels = [100] * 12
    levels[position] = 50
    assert trends(history(levels)) == []


def test_a_change_within_the_margin_is_no_trend():
    assert trends(history([100] * 10 + [98.5] * 10, noise=0.0001)) == []
    assert trends(history([100 - night / 20 for night in range(20)], noise=0.0001)) == []


def test_a_drift_is_named_with_its_stretch():
    # From the second run to the last but one there are 11 nights of 1%.
    assert trends(history([100 * 0.99**night for night in range(14)], noise=0.001)) == [
        ("drift", -0.1, "commit1", "commit12")
    ]


def test_a_drift_is_found_across_a_step_and_after_a_level_stretch():
    levels = [100 * 0.995**night * (1.3 if night >= 10 else 1) for night in range(20)]
    assert sorted(kind for kind, *_ in trends(history(levels))) == ["drift", "step"]
    [(kind, change, _, _)] = trends(history([100] * 30 + [100 * 0.99**night for night in range(12)]))
    assert (kind, change) == ("drift", pytest.approx(-0.09, abs=0.02))


def test_a_rising_latency_is_a_loss():
    [trend] = find_trends(series_in(history([1] * 4 + [1.2] * 4, metric="tpot")), Margins())
    assert (trend.metric, trend.is_loss) == ("tpot", True)


@pytest.mark.parametrize("noise", [0.005, 0.05])
def test_noise_alone_seldom_makes_a_trend(noise):
    assert sum(bool(trends(history([100] * 30, noise, seed))) for seed in range(100)) <= 3


def test_a_comparison_mentions_a_drift_that_each_single_step_hides():
    *past, head = history([100 * 0.99**night for night in range(12)], noise=0.001)
    comparison = compared(head, history=past)
    assert comparison.verdict != "worse"
    assert [(drift.id, drift.is_loss) for drift in comparison.drifts] == [("a/c1", True)]


def test_a_trend_has_its_levels_before_and_after():
    [step] = find_trends(series_in(history([100] * 4 + [90] * 4, noise=0.0001)), Margins())
    assert (step.before, step.after) == pytest.approx((100, 90), rel=0.001)
    [drift] = find_trends(series_in(history([100 - night for night in range(14)], noise=0.0001)), Margins())
    assert (drift.before, drift.after) == pytest.approx((99, 88), rel=0.001)


def test_the_series_of_a_report_reach_back_further_than_a_verdict_looks():
    *past, head = history([100] * 5 + [90] * 45)
    [step] = find_trends(series_of([head], past), Margins())
    assert step.end.commit == "commit5"
