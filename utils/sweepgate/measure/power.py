"""GPU energy over a measured window, by InferenceX's rules."""

import csv
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from sweepgate.base.gpus import Reading, number, read_gpus
from sweepgate.results.loads.base import Window
from sweepgate.results.records import Power

_INTERVAL = 1.0
_LONGEST_GAP = 3.0
_IN_USE_MIB = 256
# By GPU: pairs of a time and watts.
Samples = dict[str, list[tuple[float, float]]]


@contextmanager
def sampling(idle: list[Reading]) -> Iterator[Samples]:
    """Samples the GPUs whose memory has filled since `idle` was read, before the server started.

    Device numbers would not do: engines, containers and the tools each count them in their own way.
    """
    samples: Samples = {}
    if not idle:
        yield samples
        return
    before, stop = {reading.gpu: reading.used_mib or 0 for reading in idle}, threading.Event()

    def sample() -> float:
        started = datetime.now()
        for r in read_gpus():
            if r.watts is not None and (r.used_mib or 0) > before.get(r.gpu, 0) + _IN_USE_MIB:
                samples.setdefault(r.gpu, []).append((r.time, r.watts))
        return (datetime.now() - started).total_seconds()

    def keep_sampling() -> None:
        took = 0.0
        while not stop.wait(max(_INTERVAL - took, 0.1)):
            took = sample()

    sample()
    thread = threading.Thread(target=keep_sampling, daemon=True)
    thread.start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()
    sample()


def as_telemetry(samples: Samples) -> str:
    rows = sorted((at, gpu, watts) for gpu, pairs in samples.items() for at, watts in pairs)
    return "timestamp,gpu,power_w\n" + "".join(f"{at:.3f},{gpu},{watts}\n" for at, gpu, watts in rows)


def read_telemetry(text: str) -> Samples:
    """A `gpu_metrics.csv`, ours or as InferenceX's scripts write it."""
    rows = csv.DictReader([line for line in text.splitlines() if "," in line], skipinitialspace=True)
    patterns = (".*time.*", "(?!.*(limit|cap|max|min)).*power.*", "index|gpu|gpu_id|gpu_index|card|device")
    columns = [next((c for c in rows.fieldnames or () if re.fullmatch(p, c.strip().lower())), None) for p in patterns]
    samples: Samples = {}
    for row in rows if all(columns) else ():
        at, watts, gpu = (row[column] or "" for column in columns)
        if (moment := _unix_time(at)) and (power := number(watts)) is not None:
            samples.setdefault(gpu.strip(), []).append((moment, power))
    return samples


def _unix_time(text: str) -> float | None:
    if value := number(text):
        return value / 1000 if value > 1e11 else value
    try:
        return datetime.fromisoformat(text.strip().replace("/", "-")).timestamp()
    except ValueError:
        return None


def power_of(samples: Samples, window: Window, gpus: int) -> Power:
    """The energy, or the reasons why none can be stated."""
    start, end = window.start, window.end
    if not samples:
        return Power(reasons=("telemetry_file_missing",))
    reasons, joules = set(), 0.0
    if len(samples) != gpus:
        reasons.add("expected_gpu_count_mismatch")
    if end <= start or abs(end - start - window.seconds) > max(0.5, window.seconds / 100):
        reasons.add("benchmark_duration_mismatch")
    for pairs in samples.values():
        times, watts = np.array(sorted(pairs)).T
        if times[0] > start or times[-1] < end:
            reasons.add("benchmark_window_not_bracketed")
        if (np.diff(times)[(times[1:] > start) & (times[:-1] < end)] > _LONGEST_GAP).any():
            reasons.add("sampling_gap_exceeded")
        grid = np.array([start, *times[(times > start) & (times < end)], end])
        curve = np.interp(grid, times, watts)
        joules += float(((curve[1:] + curve[:-1]) / 2 * np.diff(grid)).sum())
    if joules <= 0:
        reasons.add("no_power_reported")
    return Power(reasons=tuple(sorted(reasons))) if reasons else Power(joules=joules, seconds=end - start)
