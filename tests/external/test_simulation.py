"""How often verdicts are wrong. It takes many sweeps to tell, and `make bench` runs the same with more."""

import pytest
from perf.verdicts import error_rates, paired_error_rates

SWEEPS = 400


@pytest.mark.parametrize("stored_runs", [1, 6])
def test_heavy_tailed_noise_raises_few_alarms_and_hides_few_losses(stored_runs):
    false_alarms, missed_losses = error_rates(stored_runs, SWEEPS)
    assert false_alarms <= 0.03
    assert missed_losses <= 0.10


def test_three_noisy_pairs_raise_few_alarms_and_hide_few_losses():
    false_alarms, missed_losses = paired_error_rates(SWEEPS)
    assert false_alarms <= 0.05
    assert missed_losses <= 0.2
