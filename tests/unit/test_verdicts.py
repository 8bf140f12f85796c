"""The verdict, on figures whose answers are known."""

import math

import pytest

from made_up import compared, measurement, nights, run, said, score
from sweepgate.config.settings import Margins
from sweepgate.results.runs import Details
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
        ("p99_tpot", 1.15, "worse"),
        ("p99_tpot", 1.06, "equivalent"),
        ("p99_ttft", 1.3, "worse"),
        ("p99_ttft", 1.2, "equivalent"),
        ("p99_ttft", 0.5, "better"),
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
    assert false_discovery_level([estimate.p_value(0.02) for estimate in estimates]) == pytest.approx(level)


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


def test_one_run_a_side_gets_the_interval_of_the_prior():
    [change] = compared(run(measurement(throughput=90)), run(measurement(throughput=100))).curves
    # t is 2.776 at 4 degrees of freedom, and the prior's scale is 1%.
    assert change.interval == pytest.approx((0.9 * math.exp(-0.02776) - 1, 0.9 * math.exp(0.02776) - 1), abs=1e-5)
    assert (change.verdict, change.noise, change.pairs) == ("worse", "prior", 1)


@pytest.mark.parametrize(
    ("metric", "wobble", "loss"),
    [
        # The margin, times e to the power of 2.776 scales of the prior.
        ("throughput", 0.954, 0.952),
        ("tpot", 1.048, 1.050),
        ("ttft", 1.37, 1.38),
        ("p99_tpot", 1.19, 1.20),
        ("p99_ttft", 1.74, 1.75),
    ],
)
def test_each_metric_has_its_prior(metric, wobble, loss):
    base = run(measurement(**{metric: 1}))
    assert compared(run(measurement(**{metric: wobble})), base).verdict == "inconclusive"
    assert compared(run(measurement(**{metric: loss})), base).verdict == "worse"


def test_a_curve_among_many_needs_more_evidence_than_a_curve_alone():
    def verdict(curves):
        base = run(*(measurement(f"k{number}", throughput=100) for number in range(curves)))
        others = [measurement(f"k{number}", throughput=100.1) for number in range(1, curves)]
        return compared(run(measurement("k0", throughput=94), *others), base).curve_verdicts["k0"]

    # ln(0.98 / 0.94) is 4.2 scales. Alone it takes 2.8 of them, and among eight 5.3.
    assert (verdict(1), verdict(8)) == ("worse", "inconclusive")


def test_one_wild_repeat_does_not_hide_a_loss_that_every_pair_shows():
    comparison = compared(nights(90, 90.2, 45), nights(100, 100.1, 99.9))
    assert comparison.verdict == "worse"
    assert comparison.curves[0].interval[1] == pytest.approx(90.2 / 100.1 * math.exp(0.02776) - 1, abs=1e-5)


def test_two_quiet_pairs_are_enough_for_a_verdict():
    assert compared(nights(100.1, 99.8), nights(100, 100.2)).verdict == "equivalent"
    assert compared(nights(95, 94.5), nights(100, 100.2)).verdict == "worse"


def test_no_repeat_is_left_out_when_the_sides_have_different_numbers():
    [change] = compared(nights(50, 100, 200.0), nights(125)).curves
    assert (change.change, change.pairs) == (pytest.approx(-0.2), 1)
    # The head's own scatter is far beyond the prior, and the interval owns up to it.
    assert (change.noise, change.verdict) == ("repeats", "inconclusive")


def test_copies_of_a_run_are_no_repeats():
    comparison = compared(nights(97, 97, 97), nights(100, 100, 100))
    assert (comparison.verdict, comparison.curves[0].pairs, comparison.curves[0].noise) == ("inconclusive", 1, "prior")
    assert "count once" in comparison.notes[0].text


def test_a_run_is_not_equivalent_to_itself():
    comparison = compared(nights(100, 100.1, 99.9), nights(100.1, 99.9, 100))
    assert (comparison.verdict, comparison.curves[0].verdict) == ("inconclusive", "inconclusive")
    assert [note.text for note in comparison.notes] == ["the base and the head hold the same measurement"]


def test_a_trade_off_is_worse_and_names_both_figures():
    comparison = compared(run(measurement(throughput=120, ttft=2)), run(measurement(throughput=100, ttft=1)))
    assert (comparison.verdict, [trade_off.id for trade_off in comparison.trade_offs]) == ("worse", ["a"])
    assert "Worse: a: TTFT +100.0%. It is a trade-off against throughput +20.0%." in said(comparison)


@pytest.mark.parametrize(("ttft", "verdict"), [(1.09, "better"), (1.11, "inconclusive"), (0.8, "better")])
def test_a_gain_is_good_news_only_if_no_other_metric_seems_to_have_lost(ttft, verdict):
    comparison = compared(run(measurement(throughput=120, ttft=ttft)), run(measurement(throughput=100, ttft=1)))
    assert comparison.verdict == verdict
    assert ("against throughput +20.0%. Noise could explain the loss" in said(comparison)) == (
        verdict == "inconclusive"
    )


def test_a_gain_of_one_curve_does_not_hide_the_loss_of_another():
    base = run(measurement("a", throughput=100), measurement("b", throughput=100), measurement("c", throughput=100))
    head = run(measurement("a", throughput=200), measurement("b", throughput=80), measurement("c", throughput=99))
    comparison = compared(head, base)
    assert (comparison.verdict, comparison.to_confirm) == ("worse", ("b", "c"))


def test_one_point_that_collapses_is_worse_though_its_curve_gains():
    base = run(*(measurement("a", conc, throughput=100) for conc in (1, 2, 3)))
    head = run(
        measurement("a", 1, throughput=150), measurement("a", 2, throughput=150), measurement("a", 3, throughput=60)
    )
    comparison = compared(head, base)
    assert (comparison.curves[0].verdict, comparison.verdict) == ("better", "worse")
    assert "throughput -40.0% at concurrency 3, though not the curve as a whole" in said(comparison)
    assert "a trade-off against throughput +10.5%" in said(comparison)


def test_a_noisy_tail_does_not_stand_in_the_way_of_equivalent():
    base = [run(measurement(throughput=100 + pair / 10, p99_ttft=1)) for pair in range(3)]
    head = [run(measurement(throughput=100.05 + pair / 9, p99_ttft=tail)) for pair, tail in enumerate((1.3, 0.8, 1.0))]
    comparison = compared(head, base)
    assert [change.verdict for change in comparison.curves] == ["equivalent", "inconclusive"]
    assert comparison.verdict == "equivalent"


def test_only_a_point_without_a_baseline_is_untested():
    comparison = compared(run(measurement("a", throughput=1)), history=[run(measurement("b", throughput=1), on=1)])
    assert (comparison.verdict, comparison.new, comparison.fails) == ("untested", ("a/c1",), False)


def test_output_that_nothing_checked_is_no_good_news():
    base = run(measurement(throughput=100))
    fast = measurement(throughput=200, details=Details(unprobed=True))
    assert compared(run(fast), base).verdict == "inconclusive"
    assert compared(run(fast, measurement(is_eval=True, accuracy=score(95))), base).verdict == "better"
    assert compared(run(measurement(throughput=50, details=Details(unprobed=True))), base).verdict == "worse"


def test_a_doubt_that_a_run_recorded_reaches_the_verdict():
    comparison = compared(run(measurement(throughput=200)), run(measurement(throughput=100, notes=["a busy client"])))
    assert [note.text for note in comparison.notes] == ["base: a busy client"]
    assert "The details have 1 note" in said(comparison)
