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

from sweepgate.base.files import file_name, write_atomically, write_json
from sweepgate.base.findings import usage_error
from sweepgate.config.stored import read_stored
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Result

_RESERVE_BYTES = 2 * 2**20


def new_run_path(root: Path) -> Path:
    """A fresh name under `runs/`, a folder that git is told to ignore."""
    if not (root / "runs").exists():
        write_atomically(root / "runs" / ".gitignore", "*\n")
    return root / "runs" / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def latest_run_path(root: Path) -> Path:
    if plans := sorted(
        [*root.glob("runs/*/plan.json"), *root.glob("runs/*/experiment.json")], key=lambda path: path.stat().st_mtime
    ):
        return plans[-1].parent
    raise usage_error("there is no run under runs/", "Name its folder.")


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
        """Hidden files and a checkout are what a run leaves that was killed before it had begun."""
        return all(
            name.startswith((".lock", ".plan.json.", ".experiment.json.", ".source-")) for name in os.listdir(self.path)
        )

    def is_run(self) -> bool:
        return (self.path / "plan.json").exists()

    def save_plan(self, plan: Plan) -> None:
        write_json(self.path / "plan.json", plan.as_data())

    def plan(self) -> Plan:
        return read_stored(Plan, self.path / "plan.json")

    def point_folder(self, task_id: str) -> Path:
        return self.path / "points" / file_name(task_id)

    def save(self, result: Result) -> None:
        path, spare = self.point_folder(result.id) / "result.json", self.path / ".reserve"
        try:
            write_json(path, result.as_data())
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not spare.exists():
                raise
            # Blocks that are already ours cannot be taken by whatever filled the disk.
            with spare.open("r+b") as file:
                file.write(json.dumps(result.as_data()).encode())
                file.truncate()
            path.parent.mkdir(parents=True, exist_ok=True)
            spare.replace(path)
            raise OSError(
                error.errno, "the disk is full. Every finished point is saved: make room and --resume", str(self.path)
            ) from None

    @contextmanager
    def reserve(self) -> Iterator[None]:
        """Holds room for the result of the point during which the disk fills up."""
        write_atomically(self.path / ".reserve", os.urandom(_RESERVE_BYTES))
        try:
            yield
        finally:
            (self.path / ".reserve").unlink(missing_ok=True)

    def keep_finished(self, fingerprints: dict[str, str]) -> set[str]:
        """The points that need not run again. Any other result is set aside, so that it is never counted."""
        kept = set()
        for path in self.path.glob("points/*/result.json"):
            result = read_stored(Result, path)
            finished = result.status == "ok" or result.is_scored
            if finished and result.provenance.fingerprint == fingerprints.get(result.id):
                kept.add(result.id)
            elif result.id in fingerprints:
                path.replace(path.with_name(f"superseded-{result.finished:%Y%m%d-%H%M%S-%f}.json"))
        return kept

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
