"""What a single-node recipe starts, and where."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# Where srt-slurm's containers see the project, the folder of set-up scripts, and the job's own files.
PROJECT = "/infmax-workspace"
CONFIGS = "/configs"
LOGS = "/logs"

# One of those at the start of a path: not the end of `/var/logs` or `http://logs`, nor the start of `/configs.json`.
_MOUNTED_FOLDER = re.compile(rf"(?<![\w./~}}-])({PROJECT}|{CONFIGS}|{LOGS})(?![\w.-])")


@dataclass(frozen=True)
class Location:
    """Where the programs run. A dry run has a made-up one."""

    # Requests go to this port. The next two are free as well.
    port: int
    node: str
    # Without a container nothing is mounted. Then this gives, for each of the three folders, the real one.
    folders: dict[str, str] = field(default_factory=dict)

    def with_real_folders(self, text: str) -> str:
        return _MOUNTED_FOLDER.sub(lambda match: self.folders.get(match[0], match[0]), text)


class Readiness(NamedTuple):
    port: int
    # None if it is enough that the port takes a connection.
    route: str | None = None


@dataclass(frozen=True)
class Program:
    """A process that lives as long as the server. As in srt-slurm, each has a container of its own."""

    name: str
    words: list[str]
    env: dict[str, str]
    # Commands that run before it, and then lines of bash that run in its own shell.
    setup: list[list[str]] = field(default_factory=list)
    preamble: str = ""
    # The next program is started once these answer, which they must within so many seconds, if that is stated.
    ready: list[Readiness] = field(default_factory=list)
    ready_seconds: int | None = None
    has_gpus: bool = True


def mounted_paths_in(text: str) -> list[tuple[str, str]]:
    """Each path in a text that lies in one of the three folders, as that folder and the rest."""
    paths = []
    for match in _MOUNTED_FOLDER.finditer(text):
        rest = re.match(r"[\w./+@-]*", text[match.end() :])
        assert rest
        paths.append((match[0], rest[0].strip("/")))
    return paths
