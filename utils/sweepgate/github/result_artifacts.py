"""Reads the results in another run's artifacts, within bounds. Nothing of an archive is written under its own name."""

import re
import tempfile
import time
import zipfile
import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO

from sweepgate.base import limits
from sweepgate.base.findings import InputError, Place
from sweepgate.config.stored import from_stored, parse_json
from sweepgate.github.api import Api, ApiError
from sweepgate.results.records import Result

# A repository's workflows share 1,000 requests an hour, and the sweep still needs some to report.
MOST_DOWNLOADS = 200
LARGEST_ARCHIVE_BYTES = 256 * 2**20
# Of all archives and of the results unpacked from them.
MOST_BYTES = 2**30
MOST_SECONDS = 480

_OF_THE_SWEEP = "results_bmk"
OF_A_JOB = "result-"
# A confirmation's results are one folder further down, and are never reused.
_RESULT_FILE = re.compile(r"points/[^/]+/result\.json")
# zipfile raises the last two for an encrypted file and for an unknown compression.
_ARCHIVE_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, NotImplementedError)


class UnusableArtifactError(Exception):
    """Its message reads on from "because"."""


class LimitReachedError(Exception):
    """No more may be downloaded. Its message names the limit."""


@dataclass(frozen=True)
class Artifact:
    id: int
    name: str
    size: int
    expired: bool
    created: datetime

    @property
    def is_of_whole_sweep(self) -> bool:
        return self.name == _OF_THE_SWEEP


def result_artifacts(api: Api, run_id: int) -> list[Artifact]:
    """A run's artifacts that hold results, the newest first."""
    artifacts = []
    for data in api.pages(f"/actions/runs/{run_id}/artifacts", "artifacts"):
        name = str(data["name"])
        if name == _OF_THE_SWEEP or name.startswith(OF_A_JOB):
            created = datetime.fromisoformat(data["created_at"])
            artifacts.append(Artifact(int(data["id"]), name, int(data["size_in_bytes"]), data["expired"], created))
    return sorted(artifacts, key=lambda artifact: (artifact.created, artifact.id), reverse=True)


@dataclass
class Downloader:
    api: Api
    _downloads: int = 0
    _bytes: int = 0
    _started: float = field(default_factory=lambda: time.monotonic())

    def results_in(self, artifact: Artifact) -> list[Result]:
        """Raises UnusableArtifactError for a fault of this artifact, and LimitReachedError if no other may follow."""
        if artifact.expired:
            raise UnusableArtifactError("it has expired")
        _require_small(artifact.size)
        if self._downloads >= MOST_DOWNLOADS:
            raise LimitReachedError(f"{MOST_DOWNLOADS} downloads")
        self._downloads += 1

        try:
            with tempfile.TemporaryFile() as file:
                self._download(artifact, file)
                return self._unpack(file)
        except ApiError as error:
            raise UnusableArtifactError(f"it cannot be downloaded ({error})") from None
        except InputError as error:
            raise UnusableArtifactError(f"a result in it cannot be read ({error.findings[0].message})") from None
        except _ARCHIVE_FAULTS as error:
            raise UnusableArtifactError(f"it cannot be unpacked ({error})") from None

    def _download(self, artifact: Artifact, file: IO[bytes]) -> None:
        for chunk in self.api.download(f"/actions/artifacts/{artifact.id}/zip"):
            file.write(chunk)
            _require_small(file.tell())
            self._count(len(chunk))

    def _unpack(self, file: IO[bytes]) -> list[Result]:
        results = []
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                if not _RESULT_FILE.fullmatch(member.filename):
                    continue
                if member.file_size > limits.FILE_BYTES:
                    raise UnusableArtifactError(f"a result in it is larger than {limits.FILE_BYTES // 2**20} MiB")
                self._count(member.file_size)
                with archive.open(member) as stream:
                    data = parse_json(stream.read(member.file_size), member.filename)
                results.append(from_stored(Result, data, Place(member.filename)))
        return results

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > MOST_BYTES:
            raise LimitReachedError(f"{MOST_BYTES // 2**20:,} MiB")
        if time.monotonic() - self._started > MOST_SECONDS:
            raise LimitReachedError(f"{MOST_SECONDS // 60} minutes")


def _require_small(size: int) -> None:
    if size > LARGEST_ARCHIVE_BYTES:
        raise UnusableArtifactError(f"it is larger than {LARGEST_ARCHIVE_BYTES // 2**20} MiB")
