"""Readings of this machine's GPUs, from amd-smi or nvidia-smi."""

import csv
import math
import shutil
import subprocess
import time
from typing import NamedTuple

# Each tool's command, and its columns for the GPU, watts, and MiB used and in all.
_TOOLS = (
    (["amd-smi", "metric", "--power", "--mem-usage", "--csv"], ("gpu", "socket_power", "used_vram", "total_vram")),
    (
        ["nvidia-smi", "--query-gpu=index,power.draw,memory.used,memory.total", "--format=csv,nounits"],
        ("index", "power.draw [W]", "memory.used [MiB]", "memory.total [MiB]"),
    ),
)


class Reading(NamedTuple):
    time: float
    gpu: str
    watts: float | None
    used_mib: float | None
    total_mib: float | None


def read_gpus() -> list[Reading]:
    """Empty if there is no tool, or it finds no GPU."""
    for command, (gpu, *columns) in _TOOLS:
        if not shutil.which(command[0]):
            continue
        started = time.time()
        try:
            text = subprocess.run(command, capture_output=True, text=True, timeout=20, stdin=subprocess.DEVNULL).stdout
        except (OSError, subprocess.TimeoutExpired):
            continue
        middle = (started + time.time()) / 2
        rows = csv.DictReader([line for line in text.splitlines() if "," in line], skipinitialspace=True)
        if readings := [
            Reading(middle, row[gpu], *(number(row.get(name)) for name in columns)) for row in rows if gpu in row
        ]:
            return readings
    return []


def occupied(readings: list[Reading]) -> tuple[str, ...]:
    """A warning for each GPU that has over a tenth of its memory in use."""
    busy = (r for r in readings if r.used_mib and r.total_mib and r.used_mib > r.total_mib / 10)
    return tuple(
        f"GPU {r.gpu} already had {r.used_mib:,.0f} of {r.total_mib:,.0f} MiB in use before the start" for r in busy
    )


def number(cell: str | None) -> float | None:
    """None for `N/A` and the like. A unit after the number is ignored."""
    try:
        value = float((cell or "").split()[0])
    except (ValueError, IndexError):
        return None
    return value if math.isfinite(value) else None
