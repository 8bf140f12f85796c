"""A site's own command for starting jobs, such as InferenceX's `runners/launch_*.sh`: whom it starts, and its files."""

from sweepgate.config.runners import Site
from sweepgate.config.tree import Tree
from sweepgate.launch.reach.names import files_named
from sweepgate.launch.reach.walk import files_used
from sweepgate.plan.curves import Curve


def takes_single_node(curve: Curve, site: Site) -> bool:
    """A launcher finds the script by its usual name, so it would not run one that the config names itself."""
    return site.launcher_for == "all" and not curve.workers and not curve.script


def takes_recipe(curve: Curve, site: Site) -> bool:
    """We start no multi-node recipe ourselves."""
    return curve.has_recipe and (bool(curve.workers) or takes_single_node(curve, site))


def launcher_files(curve: Curve, site: Site, tree: Tree) -> set[str]:
    """The repository's files behind the launcher of a single-node curve. There are none if the back end starts it."""
    if not takes_single_node(curve, site):
        return set()
    paths = set()
    for path in files_named(" ".join(site.launcher), "", tree):
        paths |= files_used(path, tree)
    return paths
