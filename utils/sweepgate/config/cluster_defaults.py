"""Lays a label's own `launch` entry over the settings that its cluster gives it."""

import os
from pathlib import PurePosixPath
from typing import Any

# Fields of `Site`, by their Python names.
Settings = dict[str, Any]

_MAPPINGS = ("env", "fabric")
_LISTS = ("sbatch_args", "srun_args", "mounts")
# They are written for a node inside an allocation.
_ONLY_UNDER_SLURM = ("host_setup", "preamble")
_PYXIS_OPTIONS = ("--container-", "--no-container-")


def combined(of_cluster: Settings, own: Settings, backend: str | None) -> Settings:
    """An own field replaces the cluster's. Mappings, arguments and mounts are added to, unless the own one is empty.

    `backend` is the one that the command line asks for, if any.
    """
    defaults = dict(of_cluster)
    if "mounts" in defaults:
        defaults["mounts"] = _mounts_beside(defaults["mounts"], own.get("mounts", ()))
    if defaults.get("backend") == "slurm" and (backend or own.get("backend", "slurm")) != "slurm":
        defaults = _without_slurm(defaults)
    if own.get("container", "pyxis") != "pyxis":
        options = defaults.get("srun_args", ())
        defaults["srun_args"] = tuple(option for option in options if not option.startswith(_PYXIS_OPTIONS))
    if "gpu_type" in own:
        defaults.pop("gres_pattern", None)

    settings = defaults | own
    for name in _MAPPINGS:
        if own.get(name):
            settings[name] = defaults.get(name, {}) | own[name]
    for name in _LISTS:
        if own.get(name):
            settings[name] = defaults.get(name, ()) + own[name]
    return settings


def _mounts_beside(mounts: tuple[str, ...], own: tuple[str, ...]) -> tuple[str, ...]:
    """Those whose place in the container no own mount takes."""
    taken = {mount_target(mount) for mount in own}
    return tuple(os.path.expanduser(mount) for mount in mounts if mount_target(mount) not in taken)


def mount_target(mount: str) -> PurePosixPath:
    """Where a container sees `HOST[:CONTAINER[:OPTIONS]]`."""
    return PurePosixPath(mount.split(":")[:2][-1])


def _without_slurm(defaults: Settings) -> Settings:
    """This machine may be one of the cluster's or a laptop, so it gets only those of the folders that it has."""
    kept = {name: value for name, value in defaults.items() if name not in _ONLY_UNDER_SLURM}
    for name in ("model_cache", "model_path"):
        if name in kept and not os.path.exists(os.path.expanduser(kept[name])):
            del kept[name]
    if "model_path" not in kept:
        kept.pop("replace_model", None)

    mounts = []
    for mount in kept["mounts"]:
        source = mount.partition(":")[0]
        # Docker is given the GPUs as devices, and its older versions refuse a relative path.
        if os.path.isabs(source) and os.path.exists(source) and not source.startswith("/dev/"):
            mounts.append(mount)
    kept["mounts"] = tuple(mounts)
    return kept
