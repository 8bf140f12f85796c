"""What `power`, `cpu-power` and `require-power` do to a result, whoever measured it."""

import json

import pytest

from made_up import LOAD, curve
from made_up_jobs import context, job, step, stored
from sweepgate.config.master import Accuracy
from sweepgate.results.loads import read_load
from sweepgate.results.records import Power
from sweepgate.run.outcome import Outcome
from sweepgate.run.script_results import read_outcome

VALID = Power(joules=10, seconds=1)


def saved(folder, measured, **demands):
    """The results of c1, whose entry has the demands, and of c2, whose entry has none."""
    of_job = job(curve(listings=[{"concs": [1], **demands}, {"concs": [2]}]), concs=[1, 2])
    of_context = context(folder, of_job)
    for task in of_job.tasks:
        of_context.save(of_job, task, Outcome("ok", load=read_load(of_job.curve.workload, LOAD), power=measured))
    return stored(of_context)


@pytest.mark.parametrize(
    ("power", "status", "reason"),
    [
        (VALID, "ok", None),
        (None, "failed", "not measured"),
        (Power(reasons=("sampling_gap",)), "failed", "sampling_gap"),
    ],
)
def test_require_power_fails_a_point_without_valid_power(tmp_path, power, status, reason):
    demanding, other = saved(tmp_path, power, require_power=True)
    assert (demanding.status, other.status) == (status, "ok")
    assert (demanding.metrics is None) == bool(reason)
    assert not reason or reason in demanding.failure.message


def test_power_that_was_asked_for_and_is_missing_gets_a_note(tmp_path):
    demanding, other = saved(tmp_path, None, power=True, cpu_power=True)
    assert demanding.status == "ok"
    assert ["GPU power" in note for note in demanding.notes] == [True, False]
    assert ("CPU power" in demanding.notes[1], other.notes) == (True, [])


@pytest.mark.parametrize(("valid", "joules"), [(1, 600), (0, None)])
def test_a_result_without_samples_may_state_its_own_energy(tmp_path, valid, joules):
    stated = {"power_valid": valid, "total_gpu_energy_j": 600, "avg_total_gpu_power_w": 200}
    (tmp_path / "stem.json").write_text(json.dumps(LOAD | stated))
    of_job = job(concs=[2])
    its_step = step(of_job.points[0], RESULT_FILENAME="stem", RANDOM_RANGE_RATIO="0.8")
    power = read_outcome(of_job.curve, its_step, tmp_path, Accuracy()).power
    assert power == (Power(joules=joules, seconds=3) if joules else None)
