"""What a back end must tell. It only builds commands: a scheduler takes them to a node, and a keeper runs them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from sweepgate.base.process import Command
from sweepgate.config.cluster_defaults import mount_target
from sweepgate.config.runners import Site

# Where containers find the model cache. InferenceX's scripts expect this.
CONTAINER_CACHE = "/mnt/hf_hub_cache/"


@dataclass(frozen=True)
class ScriptRun:
    """One run of a launch script."""

    # The checkout, and the script's path in it. A recipe's script has an absolute path instead.
    root: Path
    script: str
    image: str
    variables: dict[str, str]
    gpus: int
    # More folders of the job's own, by the path at which a container sees each.
    own_mounts: dict[str, Path] = field(default_factory=dict)

    def container_mounts(self, site: Site) -> list[str]:
        """A site may mount the project at one of the same paths, which a container engine would refuse."""
        mounts = site.container_mounts(self.root, CONTAINER_CACHE)
        taken = {str(mount_target(mount)) for mount in mounts}
        return mounts + [f"{source}:{target}" for target, source in self.own_mounts.items() if target not in taken]

    @property
    def container_variables(self) -> dict[str, str]:
        return {"HF_HUB_CACHE": CONTAINER_CACHE} | self.variables


class Backend(Protocol):
    @property
    def program(self) -> str:
        """What must be installed on the machine that runs the script."""

    def remove_leftovers(self) -> Command | None:
        """The command that removes from a machine what killed jobs left running, or None if nothing can be left."""

    def fetch(self, image: str) -> Command | None:
        """The command that gets the image onto a machine, or None if no image is used.

        Its last line of output names the exact image, which `start` is then given. A line that starts with
        `note: ` is shown to the user, and kept in the results.
        """

    def look_for(self, images: list[str]) -> Command | None:
        """The command that tells which of the images a machine has, or None if no image is used. It fetches nothing.

        Its last line of output is a JSON object, which gives for each of those the exact image that `start` takes.
        """

    def start(self, run: ScriptRun) -> Command:
        """The command that runs the script."""

    def srun_options(self, run: ScriptRun) -> list[str]:
        """What `srun` must be told besides, for a back end that is a plug-in of Slurm."""
