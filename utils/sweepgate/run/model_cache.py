"""Tells when a container would download its model at each start."""

from pathlib import Path, PurePosixPath

from sweepgate.config.cluster_defaults import mount_target
from sweepgate.config.runners import Site
from sweepgate.plan.curves import Curve
from sweepgate.run.backends.protocol import CONTAINER_CACHE


def missing_cache_warning(site: Site, curve: Curve, variables: dict[str, str], root: Path) -> str | None:
    """None if the site or the config has any place of its own for the model. `root` is the checkout."""
    if not site.runs_container or site.model_cache or site.model_path:
        return None
    if "HF_HUB_CACHE" in variables or "MODEL_PATH" in variables:
        return None
    if curve.model.startswith("/") or (root / curve.model).exists():
        return None

    cache = PurePosixPath(CONTAINER_CACHE)
    for mount in site.mounts:
        if cache.is_relative_to(mount_target(mount)):
            return None
    if any(str(cache) in word for word in (*site.docker_args, *site.srun_args)):
        return None
    return (
        f"the container has no model cache, so each start of a server downloads {curve.model} again."
        " Set the label's `model-cache` in runners.yaml"
    )
