"""Directly on the machine, with no container. The config's image is not used."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.run.backends.protocol import ScriptRun


@dataclass(frozen=True)
class Host:
    site: Site

    program = "bash"

    def remove_leftovers(self) -> Command | None:
        return None

    def fetch(self, image: str) -> Command | None:
        return None

    def look_for(self, images: list[str]) -> Command | None:
        return None

    def start(self, run: ScriptRun) -> Command:
        # A server installed beside sweepgate is found even if its environment was not activated.
        beside_sweepgate = Path(sys.executable).parent
        search_path = os.environ.get("PATH", os.defpath)
        env = {"PATH": f"{search_path}{os.pathsep}{beside_sweepgate}"}
        if self.site.model_cache:
            env["HF_HUB_CACHE"] = os.path.expanduser(self.site.model_cache)
        env |= run.variables
        return Command(["bash", *self.site.script_arguments(run.script)], run.root, env)

    def srun_options(self, run: ScriptRun) -> list[str]:
        return []
