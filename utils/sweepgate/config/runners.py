"""`runners.yaml`: the nodes behind each label, their hardware, and how jobs start on them."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from sweepgate.config.cluster_defaults import combined, mount_target
from sweepgate.config.conditions import Served, When, matches
from sweepgate.config.model import Fault, Model
from sweepgate.config.values import Count, Env, Label, Lines, Size, Text, Variable, Word, refuse_unsafe_variables

if TYPE_CHECKING:
    from sweepgate.inferencex.layout.clusters import Clusters

BackendName = Literal["local", "docker", "slurm"]

# In a `model-path`, it stands for the last part of the config's model: the `DeepSeek-R1` of `deepseek-ai/DeepSeek-R1`.
MODEL_NAME = "{model-name}"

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
    gpu_type: Word | None = Field(None, description="The TYPE in Slurm's `--gres=gpu:TYPE:N`.")
    gres_pattern: Text | None = Field(None, description="Any other value of `--gres`, with `{gpus}`, or `none`.")
    visible_devices: Variable = Field(
        "CUDA_VISIBLE_DEVICES", description="The variable that gives a worker its share of a node's GPUs."
    )
    model_cache: Text | None = Field(None, description="The nodes' Hugging Face cache.")
    model_path: Text | None = Field(
        None, description="The model's folder, which is mounted and given as MODEL_PATH. It may hold `{model-name}`."
    )
    replace_model: bool = Field(False, description="Whether MODEL is `model-path` too, where there is one.")
    image_cache: Text = Field("~/.cache/sweepgate/images", description="Where pyxis images are kept on each node.")
    image_cache_days: Count = Field(30, description="Days until an unused pyxis image is removed. 0 removes none.")
    workspace: Text = Field("/workspace", description="Where containers see the checkout.")
    mounts: Lines = Field((), description="More mounts, each `HOST:CONTAINER[:ro]`.")
    mount_home: bool = Field(False, description="Whether containers see the user's home folder.")
    env: Env = Field({}, description="Variables for every script, under the config's own.")
    fabric: dict[Word, str] = Field({}, description="Facts about the network, for a recipe's `@fabric.NAME`.")
    docker_args: Lines = Field((), description="More arguments for `docker run`.")
    exclusive: bool = Field(True, description="Whether a Slurm job gets its nodes to itself, with all of their CPUs.")
    sbatch_args: Lines = Field((), description="More arguments for `sbatch`.")
    srun_args: Lines = Field((), description="More arguments for `srun`.")
    launcher: Lines = Field(
        (), description="The command for multi-node recipes, CONFIG_FILE and self-driven multi-node jobs."
    )
    launcher_for: Literal["multi-node", "all"] = Field(
        "multi-node", description="With `all`, `launcher` also starts single-node recipes and InferenceX's scripts."
    )
    host_setup: Lines = Field(
        (), description="Like `before`, and ahead of it, but not for a job that gets its own nodes."
    )
    before: Lines = Field((), description="Lines of bash to run on a job's nodes first, outside any container.")
    after: Lines = Field((), description="Lines of bash to run there when the job has ended, well or badly.")
    preamble: Lines = Field((), description="Lines of bash to run in the script's container, just before it.")
    overrides: tuple["Override", ...] = Field((), description="Other settings for some jobs. Later ones win.")

    @field_validator("model_path")
    @classmethod
    def _is_whole_path(cls, path: str | None) -> str | None:
        if path is None:
            return None
        if not path.startswith(("/", "~")):
            raise Fault(f"`{path}` is not an absolute path", "Start it with `/` or `~`.")
        if re.search(r"[${}]", path.replace(MODEL_NAME, "")):
            raise Fault("nothing would fill in this variable", f"Write the path out. Only `{MODEL_NAME}` is replaced.")
        return path

    @model_serializer(mode="wrap")
    def _only_what_was_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A default that was written out would, once read back on a node, replace the label's or cluster's value."""
        data = serialize(self)
        return {name: value for name, value in data.items() if name.replace("-", "_") in self.model_fields_set}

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
        if self.model_path and not self._is_mounted(self.model_path):
            mounts.append(f"{self.model_path}:{self.model_path}")
        return mounts

    def _is_mounted(self, path: str) -> bool:
        return any(Path(path).is_relative_to(mount_target(mount)) for mount in self.mounts)

    def gres(self, gpus: int) -> list[str]:
        """The arguments that ask Slurm for GPUs. There are none for nodes that have no GPUs."""
        if gpus == 0 or "none" in (self.gpu_vendor, self.gres_pattern):
            return []
        if self.gres_pattern:
            return ["--gres=" + self.gres_pattern.replace("{gpus}", str(gpus))]
        if self.gpu_type:
            return [f"--gres=gpu:{self.gpu_type}:{gpus}"]
        return [f"--gres=gpu:{gpus}"]

    def script_arguments(self, script: str) -> list[str]:
        """What bash is given to run a script. A relative path is one of the checkout."""
        path = os.path.join(".", script)
        if not self.preamble:
            return [path]
        return ["-c", "\n".join([*self.preamble, f"exec bash {shlex.quote(path)}"])]

    def variables(self, of_point: dict[str, str]) -> dict[str, str]:
        """A script's variables: the site's, under those of its point and config."""
        if not self.model_path:
            return self.env | of_point
        variables = self.env | {"MODEL_PATH": self.model_path} | of_point
        if self.replace_model:
            variables["MODEL"] = variables["MODEL_PATH"]
        return variables

    def identity(self) -> list[object]:
        """The site's part of a fingerprint.

        A site that uses only the settings of format version 1 keeps the fingerprints that its stored results have.
        """
        identity: list[object] = [self.runs_container, self.env]
        if self.overrides or self.model_path or self.mount_home or self.before or self.launcher_for == "all":
            identity += [self.model_cache, self.model_path, self.replace_model]
            identity += [self.workspace, self.mounts, self.mount_home, self.docker_args]
            identity += [self.before, self.launcher]
        if self.fabric or self.host_setup or self.preamble:
            identity += [self.fabric, self.host_setup, self.preamble]
        return identity

    def all_overrides(self) -> Iterator["Override"]:
        for override in self.overrides:
            yield override
            yield from override.all_overrides()

    def overridden(self, overrides: tuple["Override", ...], curve: Served | None, node: str) -> "Site":
        """The site after each of `overrides` that holds. `env`, `fabric` and `mounts` add, and the rest replaces."""
        site = self
        for override in overrides:
            if not override.when.holds(curve, node):
                continue
            changes = {}
            for name in override.model_fields_set - {"when", "overrides"}:
                changes[name] = getattr(override, name)
            for name in changes.keys() & {"env", "fabric"}:
                changes[name] = getattr(site, name) | changes[name]
            if "mounts" in changes:
                changes["mounts"] = tuple(dict.fromkeys(site.mounts + override.mounts))
            site = site.model_copy(update=changes).overridden(override.overrides, curve, node)
        return site


class Override(Site):
    """Any of a label's settings, for the jobs that match `when`."""

    when: When = Field(description="Which jobs it is for.")

    @model_validator(mode="after")
    def _driver_is_known_when_planning(self) -> Self:
        if not self.when.node:
            return self
        overrides: list[Site] = [self, *self.all_overrides()]
        for override in overrides:
            if "launcher_for" in override.model_fields_set:
                remedy = "Set `launcher-for` for the whole label, or by model or engine."
                raise Fault("`launcher-for` cannot depend on `node`, which a plan does not know", remedy, "when")
        return self


# Built without validation, so that importing this module builds no validator.
_UNKNOWN_HARDWARE = Hardware.model_construct()


class Runners(Model):
    labels: dict[Label, tuple[Text, ...] | None] = Field({}, description="The nodes behind each label.")
    hardware: dict[Label, Hardware] = Field({}, description="Facts about a label's nodes.")
    launch: dict[Label, Site] = Field({}, description="How jobs start on a label's nodes.")
    clusters: dict[str, Any] = Field(
        {}, description="InferenceX's records of its clusters. They give defaults for `hardware` and `launch`."
    )
    default_launcher: Lines = Field(
        (),
        description="For the recipes of labels with no `launcher`. Default: InferenceX's, if `infx/launch` is there.",
    )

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

    @model_validator(mode="after")
    def _clusters_can_be_read(self) -> Self:
        _ = self._clusters
        return self

    @cached_property
    def _clusters(self) -> "Clusters | None":
        if not self.clusters:
            return None
        # Here, so that a file without clusters does not pay for it.
        from sweepgate.inferencex.layout.clusters import path_of_variable, read_clusters
        from sweepgate.inferencex.layout.record import RecordError

        labels = {label: self.nodes(label) for label in self.labels}
        try:
            clusters = read_clusters(self.clusters, labels, described=self.hardware.keys() | self.launch.keys())
        except RecordError as error:
            raise Fault(str(error), error.remedy, *error.path) from None
        for label, cluster in clusters.by_label.items():
            try:
                refuse_unsafe_variables(cluster.settings["env"])
            except Fault as fault:
                path = path_of_variable(self.clusters, label, str(fault.path[0]))
                raise Fault(str(fault), fault.remedy, *path) from None
        return clusters

    def nodes(self, label: str) -> tuple[str, ...]:
        return self.labels.get(label) or ()

    def label_of(self, runner: str) -> str:
        """The label that a config's `runner` stands for, since it may name one node in place of a label.

        A node may have several labels. The first that `hardware` has is taken, or its cluster's, or the first of all.
        """
        if runner in self.labels:
            return runner
        labels = [label for label in self.labels if runner in self.nodes(label)]
        if not labels:
            return runner
        for label in labels:
            if label in self.hardware:
                return label
        if self._clusters:
            return self._clusters.cluster_labels.get(runner, labels[0])
        return labels[0]

    def hardware_of(self, label: str) -> Hardware:
        """The label's own entry, over what its clusters say. A fact that neither states is None."""
        own = self.hardware.get(self.label_of(label), _UNKNOWN_HARDWARE)
        if not self._clusters:
            return own
        return Hardware.model_validate(self._clusters.hardware_of(label) | own.as_data())

    def site_of(
        self,
        label: str,
        backend: BackendName | None = None,
        curve: Served | None = None,
        runner_name: str | None = None,
    ) -> Site:
        """How a curve's jobs start on a label's nodes, with the GPU vendor filled in. `backend` overrides the file's.

        `runner_name` is that of the runner which takes the job. Where it is none of the label's, as on a laptop,
        the label's first node stands in for it.
        """
        node = self.known_node(label, runner_name) or next(iter(self.nodes(label)), "")
        site = self._stated_site(label, node, curve, backend)
        changes: dict[str, object] = {
            "backend": backend or site.backend,
            "gpu_vendor": site.gpu_vendor or self._guess_vendor(label),
        }
        if curve and curve.has_recipe and (curve.workers or site.launcher_for == "all"):
            changes["launcher"] = site.launcher or self.default_launcher
        if site.model_path and curve:
            path = site.model_path.replace(MODEL_NAME, curve.model.rpartition("/")[2])
            changes["model_path"] = os.path.expanduser(path)
        return site.model_copy(update=changes)

    def sites_of(self, label: str, curve: Served) -> list[Site]:
        """Each site that the curve's jobs may get, whichever of the label's runners takes them."""
        sites = [self.site_of(label, curve=curve)]
        names: list[str] = []
        if self._entry_of(label).overrides:
            names += self.nodes(label)
        elif self._clusters:
            names += self._clusters.distinct(self.nodes(label))[1:]
        for override in self._entry_of(label).all_overrides():
            names += override.when.node or ()  # a pattern stands for the runners that `labels` does not list
        for name in names:
            site = self.site_of(label, curve=curve, runner_name=name)
            if site not in sites:
                sites.append(site)
        return sites

    def stated_sites_of(self, label: str, curve: Served) -> list[Site]:
        """The site on each of the label's nodes, as stated: `model_fields_set` has only what the file says."""
        node = self.known_node(label, None)
        nodes = [node] if node else self.nodes(label) or [""]
        return [self._stated_site(label, name, curve) for name in nodes]

    def known_node(self, label: str, runner_name: str | None) -> str | None:
        """The node that takes a job, if the config's `runner` names it, or the file knows `runner_name`."""
        if self.label_of(label) != label:
            return label
        if not runner_name or runner_name in self.nodes(label):
            return runner_name
        if self._clusters and runner_name in self._clusters.cluster_labels:
            return runner_name
        for override in self._entry_of(label).all_overrides():
            if matches(runner_name, override.when.node or ()):
                return runner_name
        return None

    def node_in_cluster(self, label: str, runner_name: str | None) -> str | None:
        """A node that says in which cluster a job runs: the runner, or else the first of a label of one cluster."""
        if not self._clusters:
            return None
        node = self.known_node(label, runner_name)
        if node in self._clusters.cluster_labels:
            return node
        if len(self._clusters.labels_behind(label)) != 1:
            return None
        return next(node for node in self.nodes(label) if node in self._clusters.cluster_labels)

    def clusters_of(self, label: str) -> dict[str, Any]:
        """The clusters that the label's jobs may run in: each one's record as it is written, by its own label."""
        if not self._clusters:
            return {}
        return {other: self._clusters.records[other] for other in self._clusters.labels_behind(label)}

    def _stated_site(self, label: str, node: str, curve: Served | None, backend: BackendName | None = None) -> Site:
        """The label's own entry, with its overrides, over what the node's cluster says."""
        entry = self._entry_of(label)
        site = entry.overridden(entry.overrides, curve, node)
        if not self._clusters:
            return site
        # A launcher finds the staged weights itself, by the model's name.
        model = curve.model if curve and site.launcher_for != "all" else ""
        of_cluster = self._clusters.settings_of(label, node, model, is_multi_node=bool(curve and curve.workers))
        own = {name: getattr(site, name) for name in site.model_fields_set}
        return site.model_copy(update=combined(of_cluster, own, backend))

    def _entry_of(self, label: str) -> Site:
        return self.launch.get(self.label_of(label)) or Site()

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
