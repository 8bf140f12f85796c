"""A run folder: `plan.json`, a result for each point under `points/`, and logs under `servers/`."""

import errno
import fcntl
import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sweepgate.base.files import file_name, write_atomically, write_json
from sweepgate.base.findings import usage_error
from sweepgate.base.redaction import redact_data
from sweepgate.config.model import Model
from sweepgate.config.stored import read_stored
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Result

_SOURCE_FILE = "source.json"
_RESERVE_BYTES = 2 * 2**20
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
# The starts of the names that a run leaves behind if it is killed before it has saved its plan.
_LEFTOVERS = (".lock", ".plan.json.", ".experiment.json.", ".source-")


class _Source(Model):
    version: int = 1
    work_tree: bool


def new_run_path(root: Path, named: Path | None = None) -> Path:
    """The folder that the user named, or else a fresh name under `runs/`. Git is told to ignore a new `runs/`."""
    runs = root / "runs"
    path = named or runs / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    if not runs.exists() and runs.resolve() in path.resolve().parents:
        write_atomically(runs / ".gitignore", "*\n")
    return path


def latest_run_path(root: Path) -> Path:
    """The run or experiment under `runs/` that was started or resumed last."""
    markers = [*root.glob("runs/*/plan.json"), *root.glob("runs/*/experiment.json")]
    if not markers:
        raise usage_error("there is no run under runs/", "Name its folder.")
    markers.sort(key=os.path.getmtime)
    return markers[-1].parent


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system lifts the lock when this process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise usage_error(f"another run is using {folder}", "Wait for it, or choose another --output.") from None
        yield


def _without_secrets(result: Result) -> dict[str, Any]:
    """The id and the curve are from the configs, which hold no secret. They must still match the plan's."""
    data = result.as_data()
    redacted: dict[str, Any] = redact_data(data)
    return redacted | {"id": data["id"], "curve": data["curve"]}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def is_empty(self) -> bool:
        """Whether a new run can use it without losing anything."""
        return all(name.startswith(_LEFTOVERS) for name in os.listdir(self.path))

    def is_run(self) -> bool:
        return (self.path / "plan.json").exists()

    def save_plan(self, plan: Plan) -> None:
        write_json(self.path / "plan.json", plan.as_data())

    def plan(self) -> Plan:
        return read_stored(Plan, self.path / "plan.json")

    def point_folder(self, task_id: str) -> Path:
        return self.path / "points" / file_name(task_id)

    def result(self, task_id: str) -> Result | None:
        path = self.point_folder(task_id) / "result.json"
        if not path.exists():
            return None
        return read_stored(Result, path)

    def results(self) -> list[Result]:
        """In the plan's order. A planned point that was never finished has none."""
        results = []
        for task in self.plan().tasks:
            result = self.result(task.id)
            if result:
                results.append(result)
        return results

    def save(self, result: Result, *, replace: bool = True) -> None:
        """On a full disk the result is still saved, in the reserve, and then the error ends the run.

        Without `replace`, a point that has a result raises FileExistsError.
        """
        path = self.point_folder(result.id) / "result.json"
        try:
            write_json(path, _without_secrets(result), replace=replace)
        except OSError as error:
            if error.errno not in _DISK_FULL or not self._reserve_file.exists():
                raise
            self._save_in_reserve(result, path)
            message = "the disk is full. Every finished point is saved: make room and --resume"
            raise OSError(error.errno, message, str(self.path)) from None

    @contextmanager
    def reserve(self) -> Iterator[None]:
        """Hold room for the result of the point during which the disk fills up."""
        # Random bytes take their room even on a file system that compresses.
        write_atomically(self._reserve_file, os.urandom(_RESERVE_BYTES))
        try:
            yield
        finally:
            self._reserve_file.unlink(missing_ok=True)

    @property
    def _reserve_file(self) -> Path:
        return self.path / ".reserve"

    def _save_in_reserve(self, result: Result, path: Path) -> None:
        """Overwrite the reserve in place: freed blocks would go to whatever is filling the disk."""
        with self._reserve_file.open("r+b") as file:
            file.write(json.dumps(_without_secrets(result)).encode())
            file.truncate()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._reserve_file.replace(path)

    def supersede(self, result: Result) -> None:
        """Rename a stored result, so that it is kept and never counted."""
        path = self.point_folder(result.id) / "result.json"
        path.replace(path.with_name(f"superseded-{result.finished:%Y%m%d-%H%M%S-%f}.json"))

    def note_source(self, *, is_work_tree: bool) -> None:
        write_json(self.path / _SOURCE_FILE, {"version": 1, "work-tree": is_work_tree})

    def follows_work_tree(self) -> bool:
        """Whether the run was of the repository as it was then, and not of a ref or a plan file that was named."""
        path = self.path / _SOURCE_FILE
        return path.exists() and read_stored(_Source, path).work_tree

    def new_server_folder(self, task_id: str) -> Path:
        """A folder for the logs of one start of a server. A retry gets another."""
        servers = self.path / "servers"
        servers.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{file_name(task_id)}-", dir=servers))
        # `mkdtemp` lets only its owner in.
        folder.chmod(self.path.stat().st_mode)
        return folder
