"""Where the noise of one run a side comes from."""

import math

import pytest

from made_up import SETUP, compared, measurement, nights, run

T_VALUE = 2.776
# Reruns within half a percent.
QUIET = (100, 100.3, 99.8, 100.2, 99.6, 100.1, 99.9, 100.4, 99.7, 100.05)
WILD = (100, 106, 95, 103, 93, 105, 97, 107, 94, 102)


def noise(history, name="a"):
    """The source and the scale that a head with no change is judged by."""
    head = run(measurement(name, throughput=100.001))
    [change] = compared(head, run(measurement(name, throughput=100.002)), history).curves
    low, high = change.interval
    return change.noise, math.log((1 + high) / (1 + low)) / 2 / T_VALUE


def scale_of(history):
    return noise(history)[1]


def test_reruns_move_the_scale_from_the_prior_as_far_as_they_can_vouch_for():
    # Of the six ratios of these four runs, three are 6%, two 12% and one 18%. The lower median is 6%.
    wild = nights(*(100 * math.exp(0.06 * night) for night in range(4)))
    # Three reruns leave a doubt of e to the power of 0.9 / sqrt(3), which is 1.681.
    assert noise(wild) == ("reruns", pytest.approx(0.06 / 0.741 / 1.681, rel=1e-3))
    quiet = nights(*(100 * math.exp(0.001 * night) for night in range(4)))
    assert noise(quiet) == ("reruns", pytest.approx(0.001 / 0.741 * 1.681, rel=1e-3))
    # Their own scale is 0.0135, and the prior's 0.01 is within their doubt.
    usual = nights(*(100 * math.exp(0.01 * night) for night in range(4)))
    assert scale_of(usual) == pytest.approx(0.01, rel=1e-3)


def test_too_few_reruns_leave_it_to_the_prior():
    assert noise(nights(*WILD[:3])) == ("prior", pytest.approx(0.01, rel=1e-3))


def test_runs_of_different_recipes_are_no_reruns():
    history = [run(measurement(throughput=value, fingerprint=str(night)), on=night) for night, value in enumerate(WILD)]
    assert noise(history)[0] == "prior"


def test_the_runners_other_curves_stand_in_and_those_of_another_runner_do_not():
    source, scale = noise(nights(*WILD, name="b"))
    assert source == "runner"
    assert scale > 0.04
    elsewhere = SETUP.model_copy(update={"runner": "other"})
    assert noise(nights(*WILD, name="b", setup=elsewhere))[0] == "prior"


def test_a_curves_own_reruns_outweigh_those_of_the_runner():
    history = nights(*WILD, name="b") + nights(*WILD[::-1], name="c", start=10) + nights(*QUIET, start=20)
    assert scale_of(history) < 0.01


@pytest.mark.parametrize("position", range(5))
def test_one_odd_run_among_five_does_not_decide(position):
    values = list(QUIET[:5])
    values[position] = 50
    assert scale_of(nights(*values)) < 0.0101


def test_a_lasting_step_is_not_taken_for_noise():
    assert scale_of(nights(*QUIET[:5], *(2 * value for value in QUIET[5:]))) < 0.0101


def test_two_large_shifts_among_four_runs_do_not_excuse_a_large_loss():
    shifted = nights(44, 62, 100, 100.2)
    assert noise(shifted)[0] == "prior"
    assert compared(run(measurement(throughput=90)), history=shifted).verdict == "worse"


def test_copies_do_not_make_a_wild_node_look_quiet():
    copied = [value for value in WILD for _ in range(5)]
    assert scale_of(nights(*copied)) == scale_of(nights(*WILD))


def test_equal_readings_do_not_claim_that_there_is_no_noise():
    history = [run(measurement(throughput=100, tpot=1 + night / 100), on=night) for night in range(9)]
    assert scale_of(history) == pytest.approx(0.001, rel=1e-3)


def test_quiet_reruns_let_one_run_be_equivalent_and_wild_ones_excuse_a_loss():
    assert compared(run(measurement(throughput=100.02)), history=nights(*QUIET)).verdict == "equivalent"
    assert compared(run(measurement(throughput=93)), history=nights(*QUIET)).verdict == "worse"
    assert compared(run(measurement(throughput=92.5)), history=nights(*WILD)).verdict == "inconclusive"
