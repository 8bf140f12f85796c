"""Ids for curves: their non-default parts, and a hash of the rest only where two would collide."""

from collections import defaultdict

from sweepgate.base.files import digest
from sweepgate.config.master import Topology
from sweepgate.plan.curves import Curve


def name_curves(curves: list[Curve], shared_env: dict[str, str] | None) -> list[Curve]:
    """Give ids to all curves of one config. An id survives a new image, so history can follow it."""
    names = [readable_id(curve) for curve in curves]
    extras = [_unshown(curve, shared_env or {}) for curve in curves]
    variants: dict[str, list[dict[str, object]]] = defaultdict(list)
    for name, extra in zip(names, extras, strict=True):
        if extra not in variants[name]:
            variants[name].append(extra)
    named = []
    for curve, name, extra in zip(curves, names, extras, strict=True):
        telling = {part: value for part, value in extra.items() if any(v.get(part) != value for v in variants[name])}
        named.append(curve.model_copy(update={"id": f"{name}-{digest(telling)[:6]}" if telling else name}))
    return named


def readable_id(curve: Curve) -> str:
    if curve.topology:
        parts = [_topology_name(curve.topology)]
    else:
        parts = ["+".join(f"{role[0]}{w.num_worker}x{_topology_name(w)}" for role, w in curve.workers.items())]
    if curve.spec_decoding != "none":
        parts.append(curve.spec_decoding)
    if curve.agentic and curve.agentic.kv_offload_backend:
        parts.append(curve.agentic.offload_name)
    return f"{curve.config_key}/{curve.workload.name}/{'-'.join(parts)}"


def _topology_name(topology: Topology) -> str:
    sizes = {"pp": topology.pp, "dcp": topology.dcp_size, "pcp": topology.pcp_size, "ep": topology.ep}
    parts = [f"tp{topology.tp}", *(f"{name}{size}" for name, size in sizes.items() if size != 1)]
    return "-".join([*parts, "dpa"] if topology.dp_attn else parts)


def _unshown(curve: Curve, shared_env: dict[str, str]) -> dict[str, object]:
    """What can differ between a config's curves without showing in their readable ids."""
    backend = curve.agentic and curve.agentic.kv_offload_backend
    parts: dict[str, object] = {
        "env": {name: value for name, value in (curve.env or {}).items() if shared_env.get(name) != value},
        "router": curve.router and [curve.router.name, curve.router.version],
        "kv-p2p-transfer": curve.kv_p2p_transfer,
        "offload-version": backend and backend.version,
        "dram-utilization": curve.agentic and float(curve.agentic.dram_utilization or 0),
    }
    for role, worker in curve.workers.items():
        parts |= {f"{role}-hardware": worker.hardware, f"{role}-settings": worker.additional_settings}
    return {name: value for name, value in parts.items() if value}
