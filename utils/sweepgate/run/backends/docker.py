"""In a container on this machine, with the checkout at /workspace."""

import secrets
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.run.backends.local import this_machine
from sweepgate.run.backends.protocol import CONTAINER_CACHE, Node, Start

_DEVICES = {
    "amd": "--device /dev/kfd --device /dev/dri --group-add video --cap-add SYS_PTRACE"
    " --security-opt seccomp=unconfined",
    "nvidia": "--gpus all --env CUDA_DEVICE_ORDER=PCI_BUS_ID",
}
# By name, so that a secret is on no command line, and Slurm's choice of GPUs gets through.
_FORWARDED = ("HF_TOKEN", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_FETCH = """docker image inspect "$1" >/dev/null 2>&1 || docker pull "$1" || exit
docker image inspect --format '{{.Id}}' "$1"
"""
# A container is no child of ours, and outlives a client that is told to stop.
_RUN = 'trap \'docker rm --force "$0" >/dev/null; exit 143\' TERM; docker run --name "$0" "$@" & wait $!'


@dataclass(frozen=True)
class Docker:
    site: Site

    def nodes(self) -> list[Node]:
        return [this_machine()]

    def fetch(self, image: str, node: Node) -> Command:
        return Command(["bash", "-c", _FETCH, "fetch", image.removeprefix("docker://").replace("#", "/")], Path("/"))

    def start(self, start: Start) -> Command:
        site, name = self.site, f"sweepgate-{secrets.token_hex(8)}"
        words = ["--rm", "--init", "--network", "host", "--ipc", "host", "--workdir", site.workspace]
        words += _DEVICES.get(site.gpu_vendor or "", "").split()
        for mount in site.container_mounts(start.root, CONTAINER_CACHE):
            words += ["--volume", mount]
        variables = {"HF_HUB_CACHE": CONTAINER_CACHE} | start.variables
        for variable in (*(name for name in _FORWARDED if name not in variables), *map("=".join, variables.items())):
            words += ["--env", variable]
        words += [*site.docker_args, "--entrypoint", "bash", start.image, f"./{start.script}"]
        return Command(["bash", "-c", _RUN, name, *words], start.root, clean_up=["docker", "rm", "--force", name])
