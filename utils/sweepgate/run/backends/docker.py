"""In a Docker container on the host's network, with the checkout at /workspace."""

import sys
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.owner import this_process
from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.run.backends.protocol import ScriptRun
from sweepgate.run.containers.container import Container, new_name, volume_options
from sweepgate.run.containers.images import reference

_DEVICE_OPTIONS = {
    "amd": (
        "--device /dev/kfd --device /dev/dri --group-add video --cap-add SYS_PTRACE --security-opt seccomp=unconfined"
    ),
    "nvidia": "--gpus all --env CUDA_DEVICE_ORDER=PCI_BUS_ID",
}
# These are passed by name alone, so that a secret is on no command line, and Slurm's choice of GPUs gets through.
_FORWARDED = ("HF_TOKEN", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_HELPER = (sys.executable, "-Pm", "sweepgate.run.containers")


@dataclass(frozen=True)
class Docker:
    site: Site

    program = "docker"

    def remove_leftovers(self) -> Command:
        return Command([*_HELPER, "remove-leftovers"], Path("/"))

    def fetch(self, image: str) -> Command:
        return Command([*_HELPER, "fetch", reference(image)], Path("/"))

    def look_for(self, images: list[str]) -> Command:
        return Command([*_HELPER, "look-for", *images], Path("/"))

    def start(self, run: ScriptRun) -> Command:
        mounts = run.container_mounts(self.site)
        if self.site.mount_home:
            mounts.append(f"{Path.home()}:/root")  # where pyxis puts it too

        arguments = ["--rm", "--init", "--network", "host", "--ipc", "host", "--workdir", self.site.workspace]
        arguments += self._device_options()
        arguments += volume_options(mounts)
        arguments += _variable_options(run.container_variables)
        arguments += self.site.docker_args
        arguments += ["--entrypoint", "bash", run.image, *self.site.script_arguments(run.script)]

        container = Container(
            name=new_name(),
            owner=str(this_process()),
            image=run.image,
            mounts=mounts,
            site_mounts=list(self.site.mounts),
            model_cache=str(Path(self.site.model_cache).expanduser()) if self.site.model_cache else None,
            arguments=arguments,
            own_folders=[str(folder) for folder in run.own_mounts.values() if not folder.is_relative_to(run.root)],
        )
        words = [*_HELPER, "run", *container.as_words()]
        return Command(words, run.root, clean_up=[*_HELPER, "remove", container.name])

    def srun_options(self, run: ScriptRun) -> list[str]:
        return []

    def _device_options(self) -> list[str]:
        vendor = self.site.gpu_vendor or "none"
        return _DEVICE_OPTIONS.get(vendor, "").split()


def _variable_options(variables: dict[str, str]) -> list[str]:
    options = []
    for name in _FORWARDED:
        if name not in variables:
            options += ["--env", name]
    for name, value in variables.items():
        options += ["--env", f"{name}={value}"]
    return options
