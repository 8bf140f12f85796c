"""`runners.yaml`: the nodes behind each label, their hardware, and how jobs start on them."""

import re
from typing import Any

from pydantic import Field, model_validator

from sweepgate.config.model import Model
from sweepgate.config.values import Label, Size, Text, Word


class Hardware(Model):
    gpus_per_node: Size | None = Field(None, description="GPUs in one node.")
    available_cpu_dram_mib: Size | None = Field(None, description="Host memory of one node, for KV offloading.")
    gpu: Word | None = Field(None, description="The GPU word in script names. Default: the label's first word.")
    arch: Word | None = Field(None, description="Such as `gfx950`. Scripts get it as GPU_ARCH.")
    cu_count: Size | None = Field(None, description="Compute units of one GPU. Scripts get it as GPU_CU_COUNT.")


_UNKNOWN = Hardware.model_construct()


class Runners(Model):
    labels: dict[Label, tuple[Text, ...] | None] = Field({}, description="The nodes behind each label.")
    hardware: dict[Label, Hardware] = Field({}, description="Facts about a label's nodes.")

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

    def gpu_word(self, label: str) -> str:
        return self.hardware_of(label).gpu or re.split("[-_]", self.label_of(label).rpartition(":")[2])[0]
