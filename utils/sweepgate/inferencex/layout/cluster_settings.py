"""One record of a runner file's `clusters`, in the words of our `hardware` and `launch`.

The record changes often upstream, so only the fields that matter to our own jobs are read.
"""

import os
import re
import shlex
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweepgate.base.findings import did_you_mean
from sweepgate.inferencex.layout.record import Record

# Fields of `Site`, by their Python names.
Settings = dict[str, Any]

_SCHEDULERS = ("slurm", "native")
_FABRIC_REFERENCE = "@fabric."
_GPUS = "{gpus}"
# `gpu:{gpus}` or `gpu:h100:{gpus}`
_PLAIN_GRES = r"gpu:(?:([\w.+-]+):)?\{gpus\}"
_TIME_LIMIT = r"(\d+-)?\d+:\d\d:\d\d"
_VARIABLE_NAME = r"[A-Za-z_]\w*"


class _Volume(NamedTuple):
    path: str
    is_node_local: bool


@dataclass
class Cluster:
    hardware: dict[str, int]
    # For every job, and then what differs by its size.
    settings: Settings
    single_node: Settings = field(default_factory=dict)
    multi_node: Settings = field(default_factory=dict)
    # The folders that one node serves from, by the last part of the model's name.
    staged_models: dict[str, str] = field(default_factory=dict)
    partition: str | None = None
    # If there are any, each node has a label that names its own.
    partitions: list[str] = field(default_factory=list)

    def settings_for(self, partition: str | None, model: str, *, is_multi_node: bool) -> Settings:
        """The default `launch` entry of one job. With no `model`, none is staged."""
        settings = self.settings | (self.multi_node if is_multi_node else self.single_node)
        if partition:
            settings["sbatch_args"] = (f"--partition={partition}", *settings["sbatch_args"])
        staged = self.staged_models.get(model.rpartition("/")[2])
        if staged and not is_multi_node:
            settings |= {"model_path": staged, "replace_model": True}
        return settings


def read_cluster(record: Record) -> Cluster:
    """Raises RecordError for the first mistake. The record's `arch` is the CPU's, and so is not our `arch`."""
    record.required_text("gpus-per-node")
    hardware = {}
    for name in ("gpus-per-node", "available-cpu-dram-mib"):
        if size := record.size(name):
            hardware[name] = size

    scheduler = _scheduler(record)
    of_scheduler = record.record(scheduler)
    srt = of_scheduler.record("srt-slurm")
    fabric = _fabric(srt.record("fabric"))
    volumes = _volumes(of_scheduler.record("volumes"))

    env = _variables(srt.record("env"), fabric) | _variables(record.record("env"), fabric)
    cluster = Cluster(hardware, {"fabric": fabric, "env": env})
    if "hf-hub-cache" in volumes:
        cluster.settings["model_cache"] = volumes["hf-hub-cache"].path
    if scheduler == "native":
        cluster.settings["backend"] = "local"
    if scheduler != "slurm":
        return cluster

    if record.has("slurm"):
        cluster.partition = of_scheduler.required_text("partition")
    cluster.partitions = of_scheduler.texts("partitions")
    cluster.settings |= _container_settings(of_scheduler, volumes) | _gres_settings(of_scheduler)
    cluster.settings["host_setup"] = _host_setup(srt, fabric)
    cluster.single_node, cluster.multi_node = _allocations(of_scheduler)
    if srt.choice("single-node-models", ("hub", "staged")) == "staged":
        cluster.staged_models = _staged_models(record.record("models").record("entries"), volumes)
    return cluster


def _scheduler(record: Record) -> str:
    """A name that we do not know is a newer scheduler if it has a record, and otherwise a slip."""
    name = record.text("scheduler")
    if name and record.has(name):
        return name
    return record.choice("scheduler", _SCHEDULERS)


def _fabric(record: Record) -> dict[str, str]:
    facts = {}
    for name in record:
        if items := record.texts(name):
            facts[name] = ",".join(items)
    return facts


def _variables(record: Record, fabric: dict[str, str]) -> dict[str, str]:
    variables = {}
    for name in record:
        if not re.fullmatch(_VARIABLE_NAME, name, re.ASCII):
            raise record.error(name, f"{name!r} is not a variable's name", "Write it like `OMP_NUM_THREADS`.")
        value = record.text(name) or ""
        if value.startswith(_FABRIC_REFERENCE):
            fact = value.removeprefix(_FABRIC_REFERENCE)
            if fact not in fabric:
                remedy = did_you_mean(fact, fabric, "Add it under `slurm.srt-slurm.fabric`.")
                raise record.error(name, f"the cluster has no fabric fact `{fact}`", remedy)
            value = fabric[fact]
        elif _FABRIC_REFERENCE in value:
            raise record.error(name, "a `@fabric` reference must be the whole value", "Write the value out.")
        variables[name] = value
    return variables


def _volumes(record: Record) -> dict[str, _Volume]:
    volumes = {}
    for name in record:
        volume = record.record(name)
        visibility = volume.choice("visibility", ("shared", "node-local"))
        volumes[name] = _Volume(volume.absolute_path("path"), visibility == "node-local")
    return volumes


def _volume_named(volume: str, volumes: dict[str, _Volume], record: Record, name: str) -> _Volume:
    """`record` and `name` say where the volume is named."""
    if volume not in volumes:
        remedy = did_you_mean(volume, volumes, "Add it under `slurm.volumes`.")
        raise record.error(name, f"the cluster has no volume `{volume}`", remedy)
    return volumes[volume]


def _staged_models(entries: Record, volumes: dict[str, _Volume]) -> dict[str, str]:
    """Of the copies `NAME` and `NAME@root`, the first that is node-local wins, or else the first."""
    copies: dict[str, _Volume] = {}
    for key in entries:
        entry = entries.record(key)
        root = _volume_named(entry.required_text("root"), volumes, entry, "root")
        folder = os.path.join(root.path, entry.relative_path("dir", inside="its volume"))
        name = key.partition("@")[0]
        if name not in copies or (root.is_node_local and not copies[name].is_node_local):
            copies[name] = _Volume(folder, root.is_node_local)
    return {name: copy.path for name, copy in copies.items()}


def _container_settings(slurm: Record, volumes: dict[str, _Volume]) -> Settings:
    srt = slurm.record("srt-slurm")
    settings: Settings = {
        "backend": "slurm",
        "container": "pyxis",
        "srun_args": _options(slurm, "srun-args"),
        "mounts": _mounts(srt, volumes),
    }
    if slurm.has("squash"):
        # InferenceX's launcher keeps its images there too, so nothing in it is ours to remove.
        settings |= {"image_cache": slurm.record("squash").absolute_path("dir"), "image_cache_days": 0}

    extra = srt.record("extra")
    if variable := extra.text("visible_devices_env"):
        settings["visible_devices"] = variable
    if preamble := extra.text("default_bash_preamble"):
        settings["preamble"] = tuple(preamble.splitlines())
    return settings


def _mounts(srt: Record, volumes: dict[str, _Volume]) -> tuple[str, ...]:
    mounts = []
    by_volume = srt.record("volume-mounts")
    for name in by_volume:
        volume = _volume_named(name, volumes, by_volume, name)
        mounts.append(f"{volume.path}:{by_volume.absolute_path(name)}")
    by_host_path = srt.record("mounts")
    for path in by_host_path:
        mounts.append(f"{path}:{by_host_path.absolute_path(path)}")
    # Containers are started in the project folder.
    by_project_path = srt.record("workspace-mounts")
    for path in by_project_path:
        mounts.append(f"./{path}:{by_project_path.absolute_path(path)}")
    return tuple(mounts)


def _gres_settings(slurm: Record) -> Settings:
    pattern = slurm.text("gres")
    if pattern is None:
        asks_for_gpus = slurm.record("srt-slurm").switch("gpus-per-node-directive", default=True)
        return {} if asks_for_gpus else {"gres_pattern": "none"}
    if _GPUS not in pattern:
        raise slurm.error("gres", f"`{pattern}` does not hold `{_GPUS}`", f"Write it like `gpu:{_GPUS}`.")
    plain = re.fullmatch(_PLAIN_GRES, pattern)
    if plain:
        return {"gpu_type": plain[1]}
    return {"gres_pattern": pattern}


def _allocations(slurm: Record) -> tuple[Settings, Settings]:
    """What a job of one node asks of Slurm, and what a job of several does."""
    srt = slurm.record("srt-slurm")
    limit = srt.text("default-time-limit")
    if limit and not re.fullmatch(_TIME_LIMIT, limit):
        raise srt.error("default-time-limit", f"{limit!r} is not a time", "Write it as H:MM:SS.")
    limit_of_one = srt.size("single-node-time-limit") or limit

    is_exclusive = slurm.switch("exclusive", default=True)
    is_one_exclusive = is_exclusive
    if slurm.has("srt-slurm"):
        is_one_exclusive = srt.switch("single-node-exclusive", default=True)
    single_node = {"exclusive": is_one_exclusive, "sbatch_args": _sbatch_arguments(slurm, limit_of_one)}
    multi_node = {"exclusive": is_exclusive, "sbatch_args": _sbatch_arguments(slurm, limit)}
    return single_node, multi_node


def _sbatch_arguments(slurm: Record, time_limit: int | str | None) -> tuple[str, ...]:
    if slurm.has("cpus-per-task") and slurm.has("cpus-per-gpu"):
        raise slurm.error("cpus-per-gpu", "Slurm refuses this beside `cpus-per-task`", "Remove one.")
    values = {
        "account": slurm.text("account"),
        "exclude": ",".join(slurm.texts("exclude")),
        "cpus-per-task": slurm.size("cpus-per-task"),
        "cpus-per-gpu": slurm.size("cpus-per-gpu"),
        "time": time_limit,
    }
    arguments = [f"--{name}={value}" for name, value in values.items() if value]
    return (*arguments, *_options(slurm, "salloc-args"))


def _options(slurm: Record, name: str) -> tuple[str, ...]:
    options = slurm.texts(name)
    for option in options:
        if not option.startswith("--"):
            raise slurm.error(name, f"`{option}` is not a long option", "Write `--name` or `--name=value`.")
    return tuple(options)


def _host_setup(srt: Record, fabric: dict[str, str]) -> tuple[str, ...]:
    """As a line of bash."""
    if not srt.has("host-setup"):
        return ()
    setup = srt.record("host-setup")
    words = []
    for name, value in _variables(setup.record("env"), fabric).items():
        words.append(f"{name}={shlex.quote(value)}")
    if seconds := setup.size("timeout-s"):
        words += ["timeout", str(seconds)]
    words += ["bash", shlex.quote(setup.relative_path("script", inside="the project"))]
    return (" ".join(words),)
