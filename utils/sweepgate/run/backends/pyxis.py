"""In an enroot container, which Slurm's pyxis plug-in starts around the command of an `srun`."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.run.backends.protocol import ScriptRun

# The rest of a label's `env` is for the container. Its PATH or TMPDIR would break the import, which runs on the node.
_FOR_IMPORT = re.compile(r"ENROOT_\w+|(?i:(https?|all|no)_proxy)")
_HELPER = (sys.executable, "-Pm", "sweepgate.run.backends.enroot")


@dataclass(frozen=True)
class Pyxis:
    site: Site

    program = "enroot"

    def remove_leftovers(self) -> Command | None:
        return None

    def fetch(self, image: str) -> Command:
        importer = [*_HELPER, image, self.site.image_cache, str(self.site.image_cache_days)]
        env = {name: value for name, value in self.site.env.items() if _FOR_IMPORT.fullmatch(name)}
        return Command(importer, Path("/"), env)

    def look_for(self, images: list[str]) -> Command:
        return Command([*_HELPER, "--look-for", self.site.image_cache, *images], Path("/"))

    def start(self, run: ScriptRun) -> Command:
        # The variables are arguments of `env`, because the image's own would win over exported ones.
        assignments = [f"{name}={value}" for name, value in run.container_variables.items()]
        return Command(["env", *assignments, "bash", *self.site.script_arguments(run.script)], run.root)

    def srun_options(self, run: ScriptRun) -> list[str]:
        mounts = run.container_mounts(self.site)
        return [
            f"--container-image={run.image}",
            f"--container-workdir={self.site.workspace}",
            f"--container-mounts={','.join(mounts)}",
            "--container-writable",
            "--container-remap-root",
            "--no-container-entrypoint",
            "--container-mount-home" if self.site.mount_home else "--no-container-mount-home",
        ]
