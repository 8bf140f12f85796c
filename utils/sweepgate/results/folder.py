"""A run folder: `plan.json`, a result for each point under `points/`, and logs under `servers/`."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sweepgate.config.stored import read_stored
from sweepgate.files import file_name, write_atomically, write_json
from sweepgate.findings import usage_error
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Result


def new_run_path(root: Path) -> Path:
    """A fresh name under `runs/`, a folder that git is told to ignore."""
    if not (root / "runs").exists():
        write_atomically(root / "runs" / ".gitignore", "*\n")
    return root / "runs" / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise usage_error(f"another run is using {folder}", "Wait for it, or choose another --output.") from None
        yield


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def is_empty(self) -> bool:
        return not any(name != ".lock" for name in os.listdir(self.path))

    def save_plan(self, plan: Plan) -> None:
        write_json(self.path / "plan.json", plan.as_data())

    def plan(self) -> Plan:
        return read_stored(Plan, self.path / "plan.json")

    def point_folder(self, task_id: str) -> Path:
        return self.path / "points" / file_name(task_id)

    def save(self, result: Result) -> None:
        write_json(self.point_folder(result.id) / "result.json", result.as_data())

    def result(self, task_id: str) -> Result | None:
        path = self.point_folder(task_id) / "result.json"
        return read_stored(Result, path) if path.exists() else None

    def results(self) -> list[Result]:
        """In the plan's order. A planned point that was never finished has none."""
        return [result for task in self.plan().tasks if (result := self.result(task.id))]

    def new_server_folder(self, task_id: str) -> Path:
        (self.path / "servers").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{file_name(task_id)}-", dir=self.path / "servers"))
        folder.chmod(self.path.stat().st_mode)
        return folder
