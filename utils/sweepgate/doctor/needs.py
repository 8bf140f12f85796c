"""What the jobs of a label need of a runner, going by the configs."""

import os
from collections.abc import Iterable
from pathlib import Path

from sweepgate.base.findings import did_you_mean, usage_error
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.runners import Site
from sweepgate.launch.placement import instances_of
from sweepgate.launch.scripts import jobs_in
from sweepgate.plan.expand import accuracy_only_slice, expand
from sweepgate.plan.jobs import Job


class Needs(Model):
    """Of those of a label's jobs that start in the same way."""

    # Without its `model-path`, which differs from model to model.
    site: Site
    configs: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    # The models that come from the hub, and the folders of those that do not.
    hub_models: tuple[str, ...] = ()
    model_paths: tuple[str, ...] = ()
    # The most that one job takes of one node.
    gpus: int


def all_labels(project: Project) -> list[str]:
    runners = project.runners
    used = [runners.label_of(config.runner) for config in project.catalog.configs.values()]
    return list(_each_once([*runners.labels, *runners.launch, *used]))


def worth_trying(project: Project, labels: list[str]) -> list[str]:
    """A cluster's nodes have many labels, and trying each would queue the same job again.

    So a label of a cluster is left out if no config uses it and another label stands for its clusters.
    """
    runners = project.runners
    used = {runners.label_of(config.runner) for config in project.catalog.configs.values()}
    kept = [label for label in labels if label in used or label in runners.launch]
    tried = {cluster for label in kept for cluster in runners.clusters_of(label)}
    for label in labels:
        clusters = runners.clusters_of(label)
        if label not in kept and (not clusters or not tried.issuperset(clusters)):
            kept.append(label)
            tried.update(clusters)
    return [label for label in labels if label in kept]


def known_labels(project: Project, names: list[str]) -> list[str]:
    """Raises a usage error for a name that is neither a label nor one of a label's nodes."""
    labels = all_labels(project)
    for name in names:
        if project.runners.label_of(name) not in labels:
            remedy = did_you_mean(name, labels, f"The labels are: {', '.join(labels) or 'none yet'}.")
            raise usage_error(f"`{name}` is no label of {project.runners_file}", remedy)
    return list(_each_once(names))


def own_labels(project: Project) -> list[str]:
    """The labels that list this runner."""
    name = os.environ.get("RUNNER_NAME")
    remedy = f"Name the label to try. The labels are: {', '.join(all_labels(project)) or 'none yet'}."
    if not name:
        raise usage_error("no label is given, and RUNNER_NAME is not set", remedy)
    labels = [label for label in project.runners.labels if name in project.runners.nodes(label)]
    if not labels:
        raise usage_error(f"no label lists the runner `{name}` in {project.runners_file}", remedy)
    return worth_trying(project, labels)


def jobs_of(project: Project, label: str) -> list[Job]:
    """Every job that the configs can give the label."""
    runners = project.runners
    slices = []
    for key, config in project.catalog.configs.items():
        if runners.label_of(config.runner) != runners.label_of(label):
            continue
        of_config = expand(project.catalog, [key])
        if not of_config and config.accuracy:
            of_config = [accuracy_only_slice(project.catalog, key)]
        slices += of_config
    return jobs_in(project, slices)


def needs_of(project: Project, label: str, jobs: list[Job]) -> list[Needs]:
    """One for each way in which `overrides` makes the jobs start. With no jobs, the label's own settings count."""
    runners = project.runners
    runner_name = os.environ.get("RUNNER_NAME")
    if not jobs:
        site = runners.site_of(label, runner_name=runner_name)
        return [Needs(site=_without_model(site), gpus=runners.hardware_of(label).gpus_per_node or 1)]

    groups: dict[str, list[tuple[Job, Site]]] = {}
    for job in jobs:
        site = runners.site_of(label, curve=job.curve, runner_name=runner_name)
        groups.setdefault(_without_model(site).model_dump_json(), []).append((job, site))
    gpus_per_node = runners.hardware_of(label).gpus_per_node
    return [_needs_of_group(group, project.root, gpus_per_node) for group in groups.values()]


def _needs_of_group(group: list[tuple[Job, Site]], root: Path, gpus_per_node: int | None) -> Needs:
    hub_models = []
    model_paths = []
    gpus = 0
    for job, site in group:
        model = job.curve.model
        if site.model_path:
            model_paths.append(site.model_path)
        elif not model.startswith("/") and not (root / model).exists():
            hub_models.append(model)
        for instance in instances_of(job.curve, gpus_per_node):
            gpus = max(gpus, instance.gpus)
    return Needs(
        site=_without_model(group[0][1]),
        configs=_each_once(job.config_key for job, _ in group),
        images=_each_once(job.curve.image for job, _ in group if job.curve.image != "none"),
        hub_models=_each_once(hub_models),
        model_paths=_each_once(model_paths),
        gpus=gpus,
    )


def _without_model(site: Site) -> Site:
    return site.model_copy(update={"model_path": None, "replace_model": False, "overrides": ()})


def _each_once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
