"""Energy over a window, the reasons to state none, telemetry files, and which GPUs are sampled."""

from datetime import datetime
from unittest.mock import Mock

import pytest

from helpers import eventually
from sweepgate.base.gpus import Reading
from sweepgate.measure import power
from sweepgate.measure.power import Sample, as_telemetry, power_of, read_telemetry, sampling
from sweepgate.results.loads.base import Window

WINDOW = Window(start=100, end=104, seconds=4)


def steady(*times, watts=100):
    return [Sample(time, watts) for time in times]


def test_energy_is_the_trapezoid_integral_with_interpolated_edges():
    # At the edges, 100.5 s and 103.5 s, the power is 200 W and 300 W. The trapezoids are
    # 0.5 s x (200 + 300) / 2 = 125, 2 s x (300 + 500) / 2 = 800 and 0.5 s x (500 + 300) / 2 = 200.
    varying = [Sample(99, 900), Sample(100, 100), Sample(101, 300), Sample(103, 500), Sample(104, 100)]
    # 3 s x 50 W = 150.
    constant = steady(100, 102, 104, watts=50)
    # The seconds are those of the wall clock, as the samples' are.
    window = Window(100.5, 103.5, seconds=3.2)
    found = power_of({"0": varying[::-1], "1": constant}, window, gpus=2)
    assert (found.joules, found.seconds, found.reasons) == (125 + 800 + 200 + 150, 3, ())


@pytest.mark.parametrize(
    ("times", "reasons"),
    [
        ((100, 102, 104), ()),
        ((100.01, 102, 104), ("benchmark_window_not_bracketed",)),
        ((100, 102, 103.99), ("benchmark_window_not_bracketed",)),
        ((102,), ("benchmark_window_not_bracketed",)),
        ((100, 103, 104), ()),
        ((100, 103.01, 104), ("sampling_gap_exceeded",)),
        # A long gap counts only if it reaches into the window.
        ((90, 100, 102, 104, 114), ()),
        ((90, 100.01, 102, 104), ("sampling_gap_exceeded",)),
        ((100, 102, 103.99, 114), ("sampling_gap_exceeded",)),
    ],
)
def test_every_gpus_samples_must_bracket_the_window_with_no_gap_over_three_seconds(times, reasons):
    found = power_of({"0": steady(100, 102, 104), "1": steady(*times), "2": steady(100, 102, 104)}, WINDOW, gpus=3)
    assert found.reasons == reasons
    assert found.joules == (None if reasons else pytest.approx(3 * 4 * 100))


@pytest.mark.parametrize("gpus", [1, 3])
def test_the_gpus_must_be_as_many_as_the_topologys(gpus):
    samples = {"0": steady(100, 102, 104), "1": steady(100, 102, 104)}
    assert power_of(samples, WINDOW, gpus).as_data() == {"reasons": ["expected_gpu_count_mismatch"]}


@pytest.mark.parametrize(
    ("wall_seconds", "client_seconds", "agree"),
    [
        (10.5, 10, True),
        (10.51, 10, False),
        (9.5, 10, True),
        (9.49, 10, False),
        # 1% of 200 s is more than half a second.
        (202, 200, True),
        (202.01, 200, False),
        (198, 200, True),
        (197.99, 200, False),
        (0, 0, False),
    ],
)
def test_the_clocks_must_agree_within_half_a_second_or_one_percent(wall_seconds, client_seconds, agree):
    found = power_of({"0": steady(*range(210))}, Window(0, wall_seconds, client_seconds), gpus=1)
    assert ("benchmark_duration_mismatch" not in found.reasons) is agree


def test_no_samples_and_no_watts_are_reasons_too():
    assert power_of({}, WINDOW, 1).as_data() == {"reasons": ["telemetry_file_missing"]}
    assert power_of({"0": steady(100, 102, 104, watts=0)}, WINDOW, 1).as_data() == {"reasons": ["no_power_reported"]}


def test_all_reasons_are_given_in_order():
    assert power_of({"0": steady(101, 105)}, Window(100, 104, seconds=9), gpus=2).reasons == (
        "benchmark_duration_mismatch",
        "benchmark_window_not_bracketed",
        "expected_gpu_count_mismatch",
        "sampling_gap_exceeded",
    )


def test_our_telemetry_is_written_in_order_of_time_and_read_back():
    samples = {"1": [Sample(100.125, 70.5), Sample(101.0, 0.0)], "0": [Sample(100.5, 300.0)]}
    text = as_telemetry(samples)
    assert text == "timestamp,gpu,power_w\n100.125,1,70.5\n100.500,0,300.0\n101.000,1,0.0\n"
    assert read_telemetry(text) == samples


def test_nvidia_smi_logs_are_read():
    text = "timestamp, index, power.limit [W], power.draw [W]\n2026/01/01 00:00:00.500, 0, 700 W, 71.5 W\ncut, 0"
    local_time = datetime(2026, 1, 1, microsecond=500_000).timestamp()
    assert read_telemetry(text) == {"0": [(local_time, 71.5)]}


# 1,767,225,600 s are the 20,454 days from 1970 to 2026.
@pytest.mark.parametrize("time", ["1767225600", "1767225600000", "2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00"])
def test_times_may_be_seconds_milliseconds_or_iso(time):
    assert read_telemetry(f"time,gpu,power\n{time},0,50") == {"0": [(1_767_225_600, 50)]}


@pytest.mark.parametrize("gpu_column", ["index", "GPU", "gpu_id", "gpu_index", "card", "device"])
def test_the_first_fitting_columns_are_used(gpu_column):
    headings = f"gpu_use,{gpu_column},Timestamp,uptime,power_cap,max_power,min_power,socket_power,soc_power"
    text = f"Press CTRL + C to stop\n{headings}\n99,3,100,5,750,750,90,410,20\n"
    assert read_telemetry(text) == {"3": [(100, 410)]}


def test_unreadable_rows_and_files_give_no_samples():
    headings = "timestamp,gpu,power\n"
    assert read_telemetry(f"{headings}100,0,N/A\n{headings}101,0,50\n,0,60\n102,0") == {"0": [(101, 50)]}
    for text in ("", "time,power\n100,50", "time,gpu\n100,0", "gpu,power\n0,50"):
        assert read_telemetry(text) == {}


def reading(gpu, used_mib, *, time=0, watts=100):
    return Reading(time=time, gpu=gpu, watts=watts, used_mib=used_mib, total_mib=80_000)


def test_only_gpus_whose_memory_grew_by_over_256_mib_are_sampled(monkeypatch):
    idle = [reading("grew", 10), reading("hardly grew", 10), reading("already full", 70_000), reading("silent", None)]
    busy = [
        reading("grew", 267),
        reading("hardly grew", 266),
        reading("already full", 70_000),
        reading("silent", 70_000, watts=None),
        reading("new", 257, watts=0),
        reading("no memory figure", None),
    ]
    monkeypatch.setattr(power, "read_gpus", lambda: busy)
    with sampling(idle) as samples:
        pass
    assert set(samples) == {"grew", "new"}


def test_samples_are_taken_before_and_after_the_block(monkeypatch):
    monkeypatch.setattr(power, "_SECONDS_BETWEEN_SAMPLES", 3600)
    readings = [[reading("0", 9000, time=1, watts=80)], [reading("0", 9000, time=2, watts=400)]]
    monkeypatch.setattr(power, "read_gpus", Mock(side_effect=readings))
    with sampling([reading("0", 0)]) as samples:
        assert samples == {"0": [(1, 80)]}
    assert samples == {"0": [(1, 80), (2, 400)]}


def test_samples_are_taken_during_the_block(monkeypatch):
    monkeypatch.setattr(power, "_SECONDS_BETWEEN_SAMPLES", 0)
    monkeypatch.setattr(power, "read_gpus", lambda: [reading("0", 9000)])
    with sampling([reading("0", 0)]) as samples:
        eventually(lambda: len(samples["0"]) >= 2)


def test_a_sample_is_due_each_second_however_long_the_tool_takes(monkeypatch):
    # The tool takes 0.25 s, and then 5 s.
    monkeypatch.setattr(power, "monotonic", Mock(side_effect=[10, 10.25, 20, 25]))
    monkeypatch.setattr(power, "read_gpus", list)
    stop = Mock()
    stop.wait.side_effect = [False, False, True]
    power._Sampler([]).sample_until(stop)
    assert [call.args[0] for call in stop.wait.call_args_list] == [1, 0.75, 0.1]


def test_a_machine_without_gpus_is_not_sampled(monkeypatch):
    monkeypatch.setattr(power, "read_gpus", Mock(side_effect=AssertionError))
    with sampling([]) as samples:
        assert samples == {}
