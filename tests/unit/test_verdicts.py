"""The verdict, on figures whose answers are known."""

import math

import pytest

from made_up import measurement, run
from sweepgate.config.settings import Margins
from sweepgate.verdict.judge import judge
from sweepgate.verdict.statistics import Estimate, Noise, false_discovery_level

# Log ratios of three pairs, with a mean of 0 and a standard deviation of 0.01.
SCATTER = (-0.01, 0, 0.01)


def three_pairs(metric, factor, **margins):
    base = [run(measurement(**{metric: 1 + pair / 10})) for pair in range(3)]
    head = [run(measurement(**{metric: (1 + pair / 10) * factor * math.exp(SCATTER[pair])})) for pair in range(3)]
    return judge(head, Margins(**margins), base=base).comparison


@pytest.mark.parametrize(
    ("metric", "factor", "verdict"),
    [
        ("throughput", 1.5, "better"),
        ("throughput", 0.5, "worse"),
        ("tpot", 1.5, "worse"),
        ("tpot", 0.5, "better"),
        ("ttft", 1.5, "worse"),
        ("ttft", 0.5, "better"),
        # The margin of TTFT is 10%, and that of the others 2%.
        ("ttft", 1.06, "equivalent"),
        ("tpot", 1.06, "worse"),
        ("throughput", 0.94, "worse"),
        ("throughput", 0.98, "inconclusive"),
    ],
)
def test_each_metric_has_its_direction_and_its_margin(metric, factor, verdict):
    comparison = three_pairs(metric, factor)
    assert (comparison.verdict, comparison.fails) == (verdict, verdict == "worse")


def test_the_interval_is_students():
    [change] = three_pairs("throughput", 0.9).curves
    # t is 4.303 at 2 degrees of freedom, and 4.303 * 0.01 / sqrt(3) = 0.02484.
    assert change.change == pytest.approx(-0.1)
    assert change.interval == pytest.approx((0.9 * math.exp(-0.02484) - 1, 0.9 * math.exp(0.02484) - 1), abs=1e-5)


@pytest.mark.parametrize(
    ("standard_errors", "level"),
    [
        # Two-sided p-values: 0.0027, 0.0214, 0.0455 and 0.317, against limits of 0.0125, 0.025, 0.0375 and 0.05.
        ((3, 2.3, 2, 1), 0.025),
        ((2, 1, 1, 1), 0.0125),
        # The largest p-value that meets its limit takes the smaller ones along.
        ((2, 2, 2, 2), 0.05),
    ],
)
def test_the_level_of_benjamini_and_hochberg(standard_errors, level):
    noise = Noise(0.01**2, degrees_of_freedom=10**6)
    estimates = [Estimate(math.log(0.98) - 0.01 * distance, 1, noise) for distance in standard_errors]
    assert false_discovery_level(estimates, margin=0.02) == pytest.approx(level)


def test_a_point_among_many_needs_more_evidence_than_a_point_alone():
    def verdict_of_first(points):
        base = []
        head = []
        for pair in range(3):
            factors = [0.95] + [1] * (points - 1)
            base.append(run(*(measurement("a", conc, throughput=1 + pair) for conc in range(points))))
            moved = [(1 + pair) * factor * math.exp(SCATTER[pair]) for factor in factors]
            head.append(run(*(measurement("a", conc, throughput=value) for conc, value in enumerate(moved))))
        return judge(head, Margins(), base=base).comparison.points[0].verdict

    # ln(0.98 / 0.95) is 5.4 standard errors. At 2 degrees of freedom 5% needs 4.3 of them, and 0.5% needs 14.1.
    assert verdict_of_first(1) == "worse"
    assert verdict_of_first(10) == "inconclusive"


def test_the_baseline_is_each_points_newest_valid_measurement():
    history = [
        run(measurement("a", 1, throughput=50, fingerprint="1"), measurement("a", 2, throughput=80), on=1),
        run(measurement("a", 1, throughput=200, fingerprint="2"), on=2),
        run(measurement("a", 1, problem="failed"), measurement("b", 1, throughput=7), on=3),
    ]
    head = run(measurement("a", 1, throughput=100), measurement("a", 2, throughput=100))
    comparison = judge([head], Margins(), history=[*history, head]).comparison
    assert {point.id: point.change for point in comparison.points} == pytest.approx({"a/c1": -0.5, "a/c2": 0.25})


def test_a_curves_change_is_the_geometric_mean_of_its_points():
    base = run(measurement("a", 1, throughput=10), measurement("a", 2, throughput=1000))
    head = run(measurement("a", 1, throughput=40), measurement("a", 2, throughput=1000))
    [change] = judge([head], Margins(), base=[base]).comparison.curves
    assert change.change == pytest.approx(1)


def test_a_failed_gate_fails_the_comparison():
    head = run(measurement(throughput=1), measurement(is_eval=True, problem="failed: too low"))
    comparison = judge([head], Margins(), base=[run(measurement(throughput=1))]).comparison
    assert (comparison.failed_gates, comparison.fails) == ({"a/c1/eval": "failed: too low"}, True)
