"""GPU energy over a measured window, by InferenceX's rules.

The samples come from this machine's GPUs while we measure, or from the `gpu_metrics.csv` of a script that measured.
"""

import csv
import re
import threading
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from time import monotonic
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sweepgate.base.gpus import Reading, number, read_gpus
from sweepgate.results.loads.base import Window
from sweepgate.results.records import Power

_SECONDS_BETWEEN_SAMPLES = 1.0
# The vendor's tool can take longer than that to answer.
_SHORTEST_PAUSE_SECONDS = 0.1
# A GPU belongs to the server if its memory use has grown by more than this.
_IN_USE_MIB = 256

_LONGEST_GAP_SECONDS = 3.0
# The wall clock and the client's own may disagree on a window's length by the larger of these two.
_CLOCK_TOLERANCE_SECONDS = 0.5
_CLOCK_TOLERANCE_PERCENT = 1

# Such as `timestamp`.
_TIME_COLUMN = re.compile(r".*time.*")
# Such as `socket_power` or `power.draw [w]`, but not `power.limit [w]`.
_POWER_COLUMN = re.compile(r"(?!.*(limit|cap|max|min)).*power.*")
_GPU_COLUMN = re.compile(r"index|gpu|gpu_id|gpu_index|card|device")
# A larger Unix time is in milliseconds. In seconds, it would be after the year 5000.
_LATEST_UNIX_SECONDS = 1e11


class Sample(NamedTuple):
    unix_time: float
    watts: float


# By the GPU's number, after its host's name if there are several.
Samples = dict[str, list[Sample]]


@contextmanager
def sampling(idle: list[Reading]) -> Iterator[Samples]:
    """Sample the server's GPUs before, during and after the block. The samples are complete once it has ended.

    `idle` was read before the server started, and the server's GPUs are those whose memory has filled since.
    Device numbers would not do: engines, containers and the tools each count them in their own way.
    """
    if not idle:
        yield {}
        return

    sampler = _Sampler(idle)
    sampler.sample()
    stop = threading.Event()
    thread = threading.Thread(target=sampler.sample_until, args=(stop,), daemon=True)
    thread.start()
    try:
        yield sampler.samples
    finally:
        stop.set()
        thread.join()
    sampler.sample()


class _Sampler:
    def __init__(self, idle: list[Reading]) -> None:
        self.samples: Samples = {}
        self._idle_mib = {reading.gpu: reading.used_mib or 0 for reading in idle}

    def sample(self) -> None:
        for reading in read_gpus():
            if reading.watts is not None and self._is_in_use(reading):
                sample = Sample(reading.time, reading.watts)
                self.samples.setdefault(reading.gpu, []).append(sample)

    def sample_until(self, stop: threading.Event) -> None:
        pause = _SECONDS_BETWEEN_SAMPLES
        while not stop.wait(pause):
            started_at = monotonic()
            self.sample()
            seconds_spent = monotonic() - started_at
            pause = max(_SECONDS_BETWEEN_SAMPLES - seconds_spent, _SHORTEST_PAUSE_SECONDS)

    def _is_in_use(self, reading: Reading) -> bool:
        used_mib = reading.used_mib or 0
        idle_mib = self._idle_mib.get(reading.gpu, 0)
        return used_mib > idle_mib + _IN_USE_MIB


def as_telemetry(samples: Samples) -> str:
    """The text of a `gpu_metrics.csv`, in order of time."""
    rows = []
    for gpu, its_samples in samples.items():
        for unix_time, watts in its_samples:
            rows.append((unix_time, gpu, watts))

    lines = ["timestamp,gpu,power_w\n"]
    for unix_time, gpu, watts in sorted(rows):
        lines.append(f"{unix_time:.3f},{gpu},{watts}\n")
    return "".join(lines)


def read_telemetry(text: str, only: Container[tuple[str, str]] | None = None) -> Samples:
    """The samples of a table of ours, of InferenceX's scripts or of srt-slurm. Unreadable rows are skipped.

    srt-slurm samples whole hosts, so `only` can name the GPUs that count, by host and number.
    """
    table_lines = [line for line in text.splitlines() if "," in line]
    rows = csv.DictReader(table_lines, skipinitialspace=True)
    headings = rows.fieldnames or []
    time_column = _find_column(_TIME_COLUMN, headings)
    power_column = _find_column(_POWER_COLUMN, headings)
    gpu_column = _find_column(_GPU_COLUMN, headings)
    if time_column is None or power_column is None or gpu_column is None:
        return {}

    samples: Samples = {}
    for row in rows:
        # The cells that a cut-off row lacks are None.
        unix_time = _unix_time(row[time_column] or "")
        watts = number(row[power_column])
        gpu = (row[gpu_column] or "").strip()
        host = row.get("hostname") or ""
        if unix_time and watts is not None and (only is None or (host, gpu) in only):
            samples.setdefault(f"{host}:{gpu}" if host else gpu, []).append(Sample(unix_time, watts))
    return samples


def _find_column(pattern: re.Pattern[str], headings: Sequence[str]) -> str | None:
    for heading in headings:
        if pattern.fullmatch(heading.strip().lower()):
            return heading
    return None


def _unix_time(cell: str) -> float | None:
    """A cell holds Unix seconds or milliseconds, ISO 8601, or nvidia-smi's local `2026/01/31 12:00:00.500`."""
    value = number(cell)
    if value:
        return value / 1000 if value > _LATEST_UNIX_SECONDS else value

    iso_text = cell.strip().replace("/", "-")
    try:
        return datetime.fromisoformat(iso_text).timestamp()
    except ValueError:
        return None


def power_of(samples: Samples, window: Window, gpus: int) -> Power:
    """The energy of all GPUs over the window, or the reasons why none can be stated.

    `gpus` is how many the server should be using. The reasons are InferenceX's codes.
    """
    if not samples:
        return Power(reasons=("telemetry_file_missing",))

    reasons = set()
    if len(samples) != gpus:
        reasons.add("expected_gpu_count_mismatch")
    if not _clocks_agree(window):
        reasons.add("benchmark_duration_mismatch")

    joules = 0.0
    for its_samples in samples.values():
        times, watts = np.array(sorted(its_samples)).T
        if times[0] > window.start or times[-1] < window.end:
            reasons.add("benchmark_window_not_bracketed")
        if _has_long_gap(times, window):
            reasons.add("sampling_gap_exceeded")
        joules += _joules(times, watts, window)
    if joules <= 0:
        reasons.add("no_power_reported")

    if reasons:
        return Power(reasons=tuple(sorted(reasons)))
    return Power(joules=joules, seconds=window.end - window.start)


def _clocks_agree(window: Window) -> bool:
    """Samples are stamped by the wall clock. If that was set during the window, they belong to other moments."""
    wall_seconds = window.end - window.start
    relative_tolerance = window.seconds * _CLOCK_TOLERANCE_PERCENT / 100
    tolerance = max(_CLOCK_TOLERANCE_SECONDS, relative_tolerance)
    return wall_seconds > 0 and abs(wall_seconds - window.seconds) <= tolerance


def _has_long_gap(times: NDArray[np.float64], window: Window) -> bool:
    """Only a gap that reaches into the window counts."""
    gap_starts = times[:-1]
    gap_ends = times[1:]
    is_long = gap_ends - gap_starts > _LONGEST_GAP_SECONDS
    overlaps_window = (gap_ends > window.start) & (gap_starts < window.end)
    return bool(np.any(is_long & overlaps_window))


def _joules(times: NDArray[np.float64], watts: NDArray[np.float64], window: Window) -> float:
    """The trapezoid integral of one GPU's power. At the window's two edges the power is interpolated."""
    is_inside = (times > window.start) & (times < window.end)
    moments = np.array([window.start, *times[is_inside], window.end])
    watts_at_moments = np.interp(moments, times, watts)

    step_watts = (watts_at_moments[1:] + watts_at_moments[:-1]) / 2
    step_seconds = np.diff(moments)
    return float(np.sum(step_watts * step_seconds))
