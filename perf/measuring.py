import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
SHARED = Path(os.environ.get("SWEEPGATE_SHARED", ROOT.parent / "shared"))
Words = Sequence[str | Path]


class Figure(NamedTuple):
    name: str
    value: float
    most: float | None = None

    @property
    def missed(self) -> bool:
        return self.most is not None and self.value > self.most

    def __str__(self) -> str:
        target = "" if self.most is None else f"  ({'MISSES' if self.missed else 'meets'} the target of {self.most:g})"
        return f"{self.name:<66}{self.value:>9.3f}{target}"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(command: Words, cwd: Path = ROOT) -> Cost:
    """Of a whole process and the children it waited for. Memory is that of the largest."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit code {process.returncode} from {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes)


def medians(*commands: Words, cwd: Path = ROOT, rounds: int = 7) -> list[Cost]:
    """The commands take turns, so that a busy moment hits all alike."""
    costs = [[cost(command, cwd) for command in commands] for _ in range(rounds)]
    return [Cost(*map(median, zip(*of_command, strict=True))) for of_command in zip(*costs, strict=True)]


def git(folder: Path, *words: str | Path) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.org"]
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)
