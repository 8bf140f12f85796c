"""What a single-node recipe starts, and where."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from sweepgate.config.values import Image
from sweepgate.inferencex.recipes.blocks import Block

# Where srt-slurm's containers see the project, the folder of set-up scripts, and the job's own files.
PROJECT = "/infmax-workspace"
CONFIGS = "/configs"
LOGS = "/logs"
# And the model cache, and a model whose weights the cluster has staged.
MODEL_CACHE = "/mnt/hf_hub_cache"
MODEL = "/model"

# One of those at the start of a path: not the end of `/var/logs` or `http://logs`, nor the start of `/configs.json`.
_MOUNTED_FOLDER = re.compile(rf"(?<![\w./~}}-])({PROJECT}|{CONFIGS}|{LOGS}|{MODEL_CACHE}|{MODEL})(?![\w.-])")
_IN_A_PATH = r"[\w./+@-]"


@dataclass(frozen=True)
class Location:
    """Where the programs run. A dry run has a made-up one."""

    # Requests go to this port. The next two are free as well.
    port: int
    node: str
    # For each of those folders that is not mounted under its name: the real one.
    folders: dict[str, str] = field(default_factory=dict)

    def with_real_folders(self, text: str) -> str:
        def real(match: re.Match[str]) -> str:
            # A real folder may itself begin like a mounted one, as `/model/big` does.
            if any(text.startswith(folder, match.start()) for folder in self.folders.values()):
                return match[0]
            return self.folders.get(match[0], match[0])

        return _MOUNTED_FOLDER.sub(real, text)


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
    # None for the config's.
    image: str | None = None


def paths_in(text: str) -> list[tuple[str, str]]:
    """What may be a path in a text, as the mounted folder that it lies in and the rest."""
    paths = []
    for match in _MOUNTED_FOLDER.finditer(text):
        rest = re.match(rf"{_IN_A_PATH}*", text[match.end() :])
        assert rest
        paths.append((match[0], rest[0].strip("/")))
    # Programs start in the project's folder, which our containers also have at /workspace.
    for word in re.findall(rf"{_IN_A_PATH}+", text):
        if "/" in word or "." in word:
            paths.append((PROJECT, word.removeprefix("/workspace/")))
    return paths


def image_at(block: Block, key: str) -> str | None:
    """Recipes may give a digest in enroot's way, as `NAME:sha256:...`."""
    image = block.text(key)
    if image is None:
        return None
    image = image.replace(":sha256:", "@sha256:")
    try:
        return TypeAdapter(Image).validate_python(image)
    except ValidationError:
        raise block.error(key, f"is `{image}`, which is no image's name", "Write it as `NAME:TAG`.") from None
