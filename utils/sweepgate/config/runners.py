"""`runners.yaml`: the nodes behind each label, their hardware, and how jobs start on them."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from sweepgate.config.model import Model
from sweepgate.config.values import Env, Label, Lines, Size, Text, Word

BackendName = Literal["local", "docker", "slurm"]

# How a vendor's architectures and GPU words start.
_VENDOR_PREFIXES = {
    "amd": r"gfx|mi\d",  # gfx950, mi355x
    "nvidia": r"sm_|g?[abhl]\d|rtx",  # sm_90, a100, h200, l40s, gb200, rtx6000
    "none": "cpu",
}


class Hardware(Model):
    gpus_per_node: Size | None = Field(None, description="GPUs in one node.")
    available_cpu_dram_mib: Size | None = Field(None, description="Host memory of one node, for KV offloading.")
    gpu: Word | None = Field(None, description="The GPU word in script names. Default: the label's first word.")
    arch: Word | None = Field(None, description="Such as `gfx950`. Scripts get it as GPU_ARCH.")
    cu_count: Size | None = Field(None, description="Compute units of one GPU. Scripts get it as GPU_CU_COUNT.")


class Site(Model):
    """How jobs start on a label's nodes."""

    backend: BackendName = Field("local", description="What starts the script.")
    container: Literal["none", "docker", "pyxis"] = Field("none", description="What Slurm runs the script in.")
    gpu_vendor: Literal["amd", "nvidia", "none"] | None = Field(
        None, description="Whose devices jobs get. Default: from the label's `arch` or GPU word."
    )
    model_cache: Text | None = Field(None, description="The nodes' Hugging Face cache.")
    image_cache: Text = Field("~/.cache/sweepgate/images", description="Where pyxis images are kept on each node.")
    workspace: Text = Field("/workspace", description="Where containers see the checkout.")
    mounts: Lines = Field((), description="More mounts, each `HOST:CONTAINER[:ro]`.")
    env: Env = Field({}, description="Variables for every script, under the config's own.")
    docker_args: Lines = Field((), description="More arguments for `docker run`.")
    sbatch_args: Lines = Field(("--exclusive",), description="Arguments for `sbatch`. Default: `--exclusive`.")
    srun_args: Lines = Field((), description="More arguments for `srun`.")
    launcher: Lines = Field((), description="The command for CONFIG_FILE and self-driven multi-node jobs.")

    @property
    def runs_container(self) -> bool:
        if self.backend == "slurm":
            return self.container != "none"
        return self.backend == "docker"

    def container_mounts(self, root: Path, cache: str) -> list[str]:
        """Each mount as `HOST:CONTAINER`. `root` is the checkout, and `cache` is where containers look for models."""
        mounts = [f"{root}:{self.workspace}"]
        if self.model_cache:
            host_cache = Path(self.model_cache).expanduser()
            mounts.append(f"{host_cache}:{cache}")
        mounts += self.mounts
        return mounts

    def gres(self, gpus: int) -> list[str]:
        """The arguments that ask Slurm for GPUs. There are none for nodes that have no GPUs."""
        if gpus == 0 or self.gpu_vendor == "none":
            return []
        return [f"--gres=gpu:{gpus}"]


# Built without validation, so that importing this module builds no validator.
_UNKNOWN_HARDWARE = Hardware.model_construct()


class Runners(Model):
    labels: dict[Label, tuple[Text, ...] | None] = Field({}, description="The nodes behind each label.")
    hardware: dict[Label, Hardware] = Field({}, description="Facts about a label's nodes.")
    launch: dict[Label, Site] = Field({}, description="How jobs start on a label's nodes.")

    @model_validator(mode="before")
    @classmethod
    def _older_form(cls, data: Any) -> Any:
        """An older runners.yaml has its labels at the top level, and nothing else."""
        if not isinstance(data, dict):
            return data
        for name, value in data.items():
            if name in cls.model_fields or isinstance(value, dict):
                return data
        return {"labels": data}

    def nodes(self, label: str) -> tuple[str, ...]:
        return self.labels.get(label) or ()

    def label_of(self, runner: str) -> str:
        """The label that a config's `runner` stands for, since it may name one node in place of a label.

        A node may have several labels. The first whose hardware is known is taken, or else the first of all.
        """
        if runner in self.labels:
            return runner
        labels = [label for label in self.labels if runner in self.nodes(label)]
        if not labels:
            return runner
        for label in labels:
            if label in self.hardware:
                return label
        return labels[0]

    def hardware_of(self, label: str) -> Hardware:
        """For a label that has no entry, every fact is None."""
        return self.hardware.get(self.label_of(label), _UNKNOWN_HARDWARE)

    def site_of(self, label: str, backend: BackendName | None = None) -> Site:
        """How jobs start on a label's nodes, with the GPU vendor filled in. `backend` overrides the file's."""
        site = self.launch.get(self.label_of(label)) or Site()
        return site.model_copy(
            update={
                "backend": backend or site.backend,
                "gpu_vendor": site.gpu_vendor or self._guess_vendor(label),
            }
        )

    def gpu_word(self, label: str) -> str:
        """The GPU as script names spell it. By default it comes from the label: `cluster:h200-dgxc` gives `h200`."""
        stated = self.hardware_of(label).gpu
        if stated:
            return stated
        _, _, name = self.label_of(label).rpartition(":")
        words = re.split("[-_]", name)
        return words[0]

    def _guess_vendor(self, label: str) -> str | None:
        name = self.hardware_of(label).arch or self.gpu_word(label)
        for vendor, prefix in _VENDOR_PREFIXES.items():
            if re.match(prefix, name):
                return vendor
        return None
