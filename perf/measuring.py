"""What the benchmarks share: timing whole commands, and holding a figure against its target."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
# Inputs and tools that are not part of the repository.
SHARED = Path(os.environ.get("SWEEPGATE_SHARED", ROOT.parent / "shared"))

# A command line.
Words = Sequence[str | Path]

# The unit of `ru_maxrss` is a byte on macOS, and a kibibyte on Linux.
_BYTES_PER_MAXRSS = 1 if sys.platform == "darwin" else 1024


class Figure(NamedTuple):
    name: str
    value: float
    # The highest value that meets the target. A figure without a target is only shown.
    most: float | None = None

    @property
    def missed(self) -> bool:
        return self.most is not None and self.value > self.most

    def __str__(self) -> str:
        line = f"{self.name:<66}{self.value:>9.3f}"
        if self.most is None:
            return line
        outcome = "MISSES" if self.missed else "meets"
        return f"{line}  ({outcome} the target of {self.most:g})"


class Cost(NamedTuple):
    """What a process took, together with the children that it waited for."""

    seconds: float
    cpu_seconds: float
    # The peak memory of the largest of these processes.
    megabytes: float


def cost(command: Words, cwd: Path = ROOT) -> Cost:
    """Run a command once. If it fails, the benchmarks stop."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # Unlike `Popen.wait`, this also gives the resources that the process used.
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started

    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        command_line = " ".join(str(word) for word in command)
        sys.exit(f"exit code {process.returncode} from {command_line}")
    return Cost(
        seconds=seconds,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        megabytes=usage.ru_maxrss * _BYTES_PER_MAXRSS / 1e6,
    )


def medians(*commands: Words, cwd: Path = ROOT, rounds: int = 7) -> list[Cost]:
    """The median cost of each command. The commands take turns, so that a busy moment hits all alike."""
    costs_by_command: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, costs in zip(commands, costs_by_command, strict=True):
            costs.append(cost(command, cwd))
    return [_median_cost(costs) for costs in costs_by_command]


def _median_cost(costs: list[Cost]) -> Cost:
    return Cost(
        seconds=median(spent.seconds for spent in costs),
        cpu_seconds=median(spent.cpu_seconds for spent in costs),
        megabytes=median(spent.megabytes for spent in costs),
    )


def git(folder: Path, *words: str | Path) -> None:
    """Run git in a scratch repository, also on a machine where it has no identity to commit with."""
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)
