"""Runs a script's container, and removes it. Its labels let a later job remove it if all of this one was killed."""

import json
import os
import re
import secrets
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from sweepgate.base.keeper import as_shell_code
from sweepgate.base.owner import Owner, is_gone, this_process
from sweepgate.run.containers import DockerError, docker
from sweepgate.run.containers.guard import folders_to_hand_back, guarding
from sweepgate.run.containers.mounts import provide_mounts

_OWNER_LABEL = "sweepgate.owner"
_RUNNER_LABEL = "sweepgate.runner"
_GUARD_SUFFIX = "-guard"
_NAME = re.compile(r"sweepgate-[0-9a-f]{16}")
# Within the time that a keeper gives to a clean-up.
_HAND_BACK_SECONDS = 100


class Container(NamedTuple):
    name: str
    # The sweepgate that runs the job.
    owner: str
    image: str
    # Each `HOST:CONTAINER[:OPTIONS]` among the arguments, and those of them that are the site's own `mounts`.
    mounts: list[str]
    site_mounts: list[str]
    model_cache: str | None
    # For `docker run`: options, the image and the command.
    arguments: list[str]
    # The job's own folders outside the checkout.
    own_folders: Sequence[str] = ()

    def as_words(self) -> list[str]:
        """The arguments stay words of their own, so that `ps` shows them as Docker gets them."""
        rest = self._replace(arguments=[])
        return [json.dumps(rest), *self.arguments]

    @staticmethod
    def from_words(words: list[str]) -> "Container":
        return Container(*json.loads(words[0]))._replace(arguments=words[1:])


def new_name() -> str:
    return f"sweepgate-{secrets.token_hex(8)}"


def run(container: Container, checkout: Path) -> int:
    """Returns the script's exit code, as a shell gives it."""
    provide_mounts(container.mounts)
    labels = _label_options(container.owner)
    words = ["docker", "run", "--name", container.name, *labels]
    with ExitStack() as stack:
        folders = folders_to_hand_back(checkout, container.model_cache, container.own_folders)
        if folders:
            # A site may mount the very programs that an image needs.
            options = labels + volume_options(folders + container.site_mounts)
            words += stack.enter_context(guarding(container.name + _GUARD_SUFFIX, container.image, options))
        try:
            return as_shell_code(subprocess.run(words + container.arguments).returncode)
        except SystemExit:
            remove(container.name)
            raise


def volume_options(mounts: list[str]) -> list[str]:
    options = []
    for mount in mounts:
        options += ["--volume", mount]
    return options


def remove(name: str) -> None:
    """Remove a container and its guard, if they are there. The guard is given time to hand the files back."""
    guard = name + _GUARD_SUFFIX
    docker("rm", "--force", name)
    if docker("stop", "-t", str(_HAND_BACK_SECONDS), guard).returncode == 0:
        docker("rm", "--force", guard)


def remove_leftovers() -> list[str]:
    """Remove those of our containers whose owner is provably gone. Returns a note on each."""
    leftovers = _leftovers()
    for name in leftovers:
        remove(name)
    remaining = _leftovers() if leftovers else {}

    notes = []
    for name, runner in leftovers.items():
        if name in remaining:
            notes.append(
                f"Docker has not removed {name}, which a killed job of {runner} left; try `docker rm -f {name}`"
            )
        else:
            notes.append(f"removed the container {name}, which a killed job of {runner} left")
    return notes


def _leftovers() -> dict[str, str]:
    """By the name of each such container: its runner."""
    columns = "\t".join(["{{.Names}}", f'{{{{.Label "{_OWNER_LABEL}"}}}}', f'{{{{.Label "{_RUNNER_LABEL}"}}}}'])
    listed = docker("ps", "--all", "--filter", f"label={_OWNER_LABEL}", "--format", columns)
    if listed.returncode != 0:
        raise DockerError(listed.stderr.strip())

    leftovers = {}
    for line in listed.stdout.splitlines():
        name, _, labels = line.partition("\t")
        owner, _, runner = labels.partition("\t")
        name = name.removesuffix(_GUARD_SUFFIX)
        # The name counts too, because `docker commit` passes our labels on to other people's containers.
        if _NAME.fullmatch(name) and is_gone(owner):
            leftovers[name] = runner or "an unknown runner"
    return leftovers


def _label_options(owner: str) -> list[str]:
    """On a job's further nodes nobody could tell that its sweepgate is gone, so there this process is the owner."""
    here = this_process()
    given = Owner.parse(owner)
    if not given or (given.boot, given.namespace) != (here.boot, here.namespace):
        owner = str(here)
    runner = os.environ.get("RUNNER_NAME") or socket.gethostname()
    return ["--label", f"{_OWNER_LABEL}={owner}", "--label", f"{_RUNNER_LABEL}={runner}"]
