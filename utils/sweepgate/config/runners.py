"""`runners.yaml`: the nodes behind each label, their hardware, and how jobs start on them."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from sweepgate.config.model import Model
from sweepgate.config.values import Env, Label, Lines, Size, Text, Word

BackendName = Literal["local", "docker", "slurm"]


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
        return self.backend == "docker" or (self.backend == "slurm" and self.container != "none")

    def container_mounts(self, root: Path, cache: str) -> list[str]:
        models = [f"{Path(self.model_cache).expanduser()}:{cache}"] if self.model_cache else []
        return [f"{root}:{self.workspace}", *models, *self.mounts]

    def gres(self, gpus: int) -> list[str]:
        return [f"--gres=gpu:{gpus}"] if gpus and self.gpu_vendor != "none" else []


_UNKNOWN = Hardware.model_construct()


class Runners(Model):
    labels: dict[Label, tuple[Text, ...] | None] = Field({}, description="The nodes behind each label.")
    hardware: dict[Label, Hardware] = Field({}, description="Facts about a label's nodes.")
    launch: dict[Label, Site] = Field({}, description="How jobs start on a label's nodes.")

    @model_validator(mode="before")
    @classmethod
    def _older_form(cls, data: Any) -> Any:
        only_labels = isinstance(data, dict) and not any(isinstance(value, dict) for value in data.values())
        return {"labels": data} if only_labels and data.keys().isdisjoint(cls.model_fields) else data

    def nodes(self, label: str) -> tuple[str, ...]:
        return self.labels.get(label) or ()

    def label_of(self, runner: str) -> str:
        """A job may name one node in place of a label."""
        holders = [label for label in self.labels if runner not in self.labels and runner in self.nodes(label)]
        return next((label for label in holders if label in self.hardware), holders[0] if holders else runner)

    def hardware_of(self, label: str) -> Hardware:
        return self.hardware.get(self.label_of(label)) or _UNKNOWN

    def site_of(self, label: str, backend: BackendName | None = None) -> Site:
        site = self.launch.get(self.label_of(label)) or Site()
        named = self.hardware_of(label).arch or self.gpu_word(label)
        patterns = {"amd": r"gfx|mi\d", "nvidia": r"sm_|g?[abhl]\d|rtx", "none": "cpu"}
        vendor: str | None = site.gpu_vendor
        vendor = vendor or next((name for name, start in patterns.items() if re.match(start, named)), None)
        return site.model_copy(update={"backend": backend or site.backend, "gpu_vendor": vendor})

    def gpu_word(self, label: str) -> str:
        return self.hardware_of(label).gpu or re.split("[-_]", self.label_of(label).rpartition(":")[2])[0]
