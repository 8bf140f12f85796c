"""Steps of the Slurm allocation that this process runs in: bare, in Docker, or through pyxis."""

import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from sweepgate.base.process import Command
from sweepgate.base.slurm import ask
from sweepgate.config.runners import Site
from sweepgate.run.backends.docker import Docker
from sweepgate.run.backends.local import Local
from sweepgate.run.backends.protocol import CONTAINER_CACHE, Node, Start


@dataclass(frozen=True)
class Slurm:
    site: Site

    def nodes(self) -> list[Node]:
        names = ask("scontrol", "show", "hostnames", os.environ["SLURM_JOB_NODELIST"]).split()
        names.sort(key=lambda name: name != os.environ["SLURMD_NODENAME"])
        if len(names) == 1:
            return [Node(names[0], "127.0.0.1")]
        return [Node(name, re.findall(r"NodeAddr=(\S+)", ask("scontrol", "show", "node", name))[0]) for name in names]

    def fetch(self, image: str, node: Node) -> Command | None:
        if self.site.container == "docker":
            return self._on(node, Docker(self.site).fetch(image, node))
        if self.site.container == "pyxis":
            importer = [sys.executable, "-Pm", "sweepgate.run.backends.enroot", image, self.site.image_cache]
            return self._on(node, Command(importer, Path("/")))
        return None

    def start(self, start: Start) -> Command:
        site = self.site
        options = [*site.gres(start.gpus), *site.srun_args]
        if site.container != "pyxis":
            return self._on(
                start.node, (Docker(site) if site.container == "docker" else Local(site)).start(start), *options
            )
        options += [f"--container-image={start.image}", f"--container-workdir={site.workspace}"]
        options += [f"--container-mounts={','.join(site.container_mounts(start.root, CONTAINER_CACHE))}"]
        options += [
            "--container-writable",
            "--container-remap-root",
            "--no-container-entrypoint",
            "--no-container-mount-home",
        ]
        # As arguments of env, because the image's own variables win over exported ones.
        variables = map("=".join, ({"HF_HUB_CACHE": CONTAINER_CACHE} | start.variables).items())
        return self._on(start.node, Command(["env", *variables, "bash", f"./{start.script}"], start.root), *options)

    def _on(self, node: Node, command: Command, *options: str) -> Command:
        srun = [
            "srun",
            "--overlap",
            "--nodes=1",
            "--ntasks=1",
            f"--nodelist={node.name}",
            "--cpu-bind=none",
            "--export=ALL",
        ]
        clean_up = [*srun, *command.clean_up] if command.clean_up else ()
        return replace(command, words=[*srun, *options, *command.words], clean_up=clean_up)
