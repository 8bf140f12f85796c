"""The `clusters` of a runner file: which cluster and partition each node is in, and what follows for a label."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sweepgate.base.findings import did_you_mean
from sweepgate.inferencex.layout.cluster_settings import Cluster, Settings, read_cluster
from sweepgate.inferencex.layout.record import Record, RecordError

_CLUSTER = "cluster:"
_PARTITION = "partition:"

# The nodes of each label.
Labels = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Clusters:
    labels: Labels
    # By `cluster:` label: each record as it is written, and as it was read.
    records: dict[str, Any]
    by_label: dict[str, Cluster]
    # By node. One that no `cluster:` label lists is in neither.
    cluster_labels: dict[str, str]
    partitions: dict[str, str | None]

    def hardware_of(self, label: str) -> dict[str, int]:
        """The facts on which the label's clusters agree.

        InferenceX takes a node's GPUs from the label's family, which also serves a label that has no nodes yet.
        """
        if label not in self.labels:  # a config may name a node
            label = self.cluster_labels.get(label, label)
        if label in self.by_label:
            return self.by_label[label].hardware
        facts = self._agreed_facts(self.labels_behind(label))
        family = [other for other in self.by_label if _family(other) == _family(label)]
        if gpus := self._agreed_facts(family).get("gpus-per-node"):
            facts["gpus-per-node"] = gpus
        return facts

    def settings_of(self, label: str, node: str, model: str, *, is_multi_node: bool) -> Settings:
        """The default `launch` entry of a job on one of a label's nodes. It is empty outside the clusters."""
        cluster = self.by_label.get(self.cluster_labels.get(node, label))
        if not cluster:
            return {}
        return cluster.settings_for(self.partitions.get(node, cluster.partition), model, is_multi_node=is_multi_node)

    def labels_behind(self, label: str) -> list[str]:
        """Those of the clusters that have one of the label's nodes. A node may stand in for a label."""
        nodes = self.labels.get(label, [label])
        return sorted({self.cluster_labels[node] for node in nodes if node in self.cluster_labels})

    def distinct(self, nodes: Sequence[str]) -> list[str]:
        """The first of the nodes in each cluster and partition."""
        firsts: dict[tuple[str | None, str | None], str] = {}
        for node in nodes:
            firsts.setdefault((self.cluster_labels.get(node), self.partitions.get(node)), node)
        return list(firsts.values())

    def _agreed_facts(self, labels: list[str]) -> dict[str, int]:
        records = [self.by_label[label].hardware for label in labels]
        facts = {}
        for name, value in records[0].items() if records else ():
            if all(record.get(name) == value for record in records):
                facts[name] = value
        return facts


def read_clusters(records: dict[str, Any], labels: Labels, described: Container[str]) -> Clusters:
    """Raises RecordError for the first mistake. The labels in `described` have entries of ours, and need no record."""
    section = Record(records, ("clusters",))
    by_label = {}
    for name in section:
        label = _CLUSTER + name
        if label not in labels:
            remedy = did_you_mean(label, labels, "Add it under `labels`, with the cluster's runners.")
            raise section.error(name, f"there is no label `{label}`", remedy)
        by_label[label] = read_cluster(section.record(name))
    for label in labels:
        if label.startswith(_CLUSTER) and label not in by_label and label not in described:
            raise RecordError("this label has no record", "Add one under `clusters`.", "labels", label)

    cluster_labels: dict[str, str] = {}
    partitions = {}
    for label, cluster in by_label.items():
        for node in labels[label]:
            if cluster_labels.setdefault(node, label) != label:
                message = f"`{node}` is in `{cluster_labels[node]}` too"
                raise RecordError(message, "List it in one cluster.", "labels", label)
            partitions[node] = _partition_of(node, label, cluster, labels)
    as_written = {_CLUSTER + name: record for name, record in records.items()}
    return Clusters(labels, as_written, by_label, cluster_labels, partitions)


def path_of_variable(records: dict[str, Any], label: str, variable: str) -> tuple[str, ...]:
    """The keys that lead from the top of the file to a variable of a cluster's `env`, of which it has two."""
    name = label.removeprefix(_CLUSTER)
    if variable in (records[name].get("env") or ()):
        return ("clusters", name, "env", variable)
    return ("clusters", name, "slurm", "srt-slurm", "env", variable)


def _partition_of(node: str, cluster_label: str, cluster: Cluster, labels: Labels) -> str | None:
    if not cluster.partitions:
        return cluster.partition
    named = []
    for label, nodes in labels.items():
        if label.startswith(_PARTITION) and node in nodes:
            named.append(label.removeprefix(_PARTITION))
    if len(named) == 1 and named[0] in cluster.partitions:
        return named[0]
    message = f"`{node}` must have the label of exactly one of these, and has {', '.join(named) or 'none'}"
    remedy = f"List it under one label such as `{_PARTITION}{cluster.partitions[0]}`."
    raise RecordError(message, remedy, "clusters", cluster_label.removeprefix(_CLUSTER), "slurm", "partitions")


def _family(label: str) -> str:
    """`h200` for both `h200` and `cluster:h200-dgxc`."""
    return label.removeprefix(_CLUSTER).partition("-")[0]
