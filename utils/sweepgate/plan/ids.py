"""Ids for curves: their non-default parts, and a hash of the rest only where two would collide."""

import re
from collections import defaultdict

from sweepgate.base.files import digest
from sweepgate.config.master import Topology, Worker
from sweepgate.plan.curves import Curve

_HASH_DIGITS = 6
_VARIANT_DIGITS = 12
# `+d0xtp16-ep16-dpa`
_IDLE_DECODE = r"\+d0xtp\d+(-(pp|dcp|pcp|ep)\d+)*(-dpa\b)?"

# What a curve sets that its readable id does not show, by name.
Settings = dict[str, object]


def name_curves(curves: list[Curve], shared_env: dict[str, str] | None) -> list[Curve]:
    """Give ids to all curves of one config, whose own fields and `env` come to `shared_env`.

    Where curves have the same readable id, each gets a hash of the settings in which it differs from the others.
    Nothing that the whole config shares goes into an id. It therefore survives a new image, and history can follow it.
    """
    readable_ids = [readable_id(curve) for curve in curves]
    all_settings = [_settings_not_in_id(curve, shared_env or {}) for curve in curves]

    variants_by_id: dict[str, list[Settings]] = defaultdict(list)
    for name, settings in zip(readable_ids, all_settings, strict=True):
        if settings not in variants_by_id[name]:
            variants_by_id[name].append(settings)

    curves_by_id: dict[str, list[Curve]] = defaultdict(list)
    for name, curve in zip(readable_ids, curves, strict=True):
        curves_by_id[name].append(curve)

    named = []
    for curve, name, settings in zip(curves, readable_ids, all_settings, strict=True):
        suffix = _hash_suffix(settings, variants_by_id[name])
        siblings = _siblings(curve, curves_by_id[name]) if len(variants_by_id[name]) > 1 else None
        named.append(curve.model_copy(update={"id": name + suffix, "siblings": siblings}))
    return named


def variant_of(curve: Curve) -> str:
    """A digest of all that the curve's readable id does not show. Unlike its id, it does not depend on its siblings."""
    settings = _settings_not_in_id(curve, shared_env={})
    if curve.listings and curve.has_recipe:
        # A mark depends on the siblings, so the name of the recipe stands in for it.
        settings["recipe"] = curve.listings[0].srt_recipe
    return digest(settings)[:_VARIANT_DIGITS]


def identity_of(curve: Curve) -> str:
    """Equal for the unnamed curves of a config that would get the same id."""
    return digest([readable_id(curve), _settings_not_in_id(curve, shared_env={})])


def _siblings(curve: Curve, namesakes: list[Curve]) -> tuple[str, ...]:
    variants = {variant_of(namesake) for namesake in namesakes}
    return tuple(sorted(variants - {variant_of(curve)}))


def readable_id(curve: Curve) -> str:
    """The id without any hash, such as `dsr1-fp8-b200-sglang/8k1k/tp8-ep8-dpa-mtp`."""
    workload = curve.workload
    parts = [_layout_name(curve)]
    if curve.spec_decoding != "none":
        parts.append(curve.spec_decoding)
    parts += workload.id_parts()
    return f"{curve.config_key}/{workload.name}/{'-'.join(parts)}"


def without_idle_decode(name: str) -> str:
    """An id or a layout without the sizes of a decode role that has no worker.

    They mean nothing. A `worker` repeats its own there, and older configs have any.
    """
    return re.sub(_IDLE_DECODE, "", name)


def _layout_name(curve: Curve) -> str:
    """Such as `tp8`, or `p2xtp4+d1xtp8-ep8` for two prefill workers and one decode worker."""
    if curve.topology:
        return _topology_name(curve.topology)
    roles = []
    for role, worker in curve.workers.items():
        roles.append(f"{role[0]}{worker.num_worker}x{_topology_name(worker)}")
    return "+".join(roles)


def _topology_name(topology: Topology) -> str:
    optional_sizes = {
        "pp": topology.pp,
        "dcp": topology.dcp_size,
        "pcp": topology.pcp_size,
        "ep": topology.ep,
    }
    if isinstance(topology, Worker):
        optional_sizes["dwdp"] = topology.dwdp_size or 1
    parts = [f"tp{topology.tp}"]
    for name, size in optional_sizes.items():
        if size != 1:
            parts.append(f"{name}{size}")
    if topology.dp_attn:
        parts.append("dpa")
    return "-".join(parts)


def _settings_not_in_id(curve: Curve, shared_env: dict[str, str]) -> Settings:
    """What can differ between a config's curves without showing in their readable ids. Empty values are left out."""
    own_env = {}
    for name, value in curve.variables.items():
        if shared_env.get(name) != value:
            own_env[name] = value

    settings: Settings = {"env": own_env, "kv-p2p-transfer": curve.kv_p2p_transfer, "recipe": curve.recipe_mark}
    if curve.topology:
        settings["gpus"] = curve.topology.gpus_per_worker
    if curve.router:
        settings["router"] = [curve.router.name, curve.router.version]
    settings |= curve.workload.settings_not_in_id()
    for role, worker in curve.workers.items():
        settings[f"{role}-hardware"] = worker.hardware
        settings[f"{role}-gpus"] = worker.gpus_per_worker
        settings[f"{role}-settings"] = worker.additional_settings
    return {name: value for name, value in settings.items() if value}


def _hash_suffix(settings: Settings, variants: list[Settings]) -> str:
    """A dash and a hash of those settings that some variant lacks or sets otherwise. Empty if there are none."""
    distinguishing = {}
    for name, value in settings.items():
        if any(variant.get(name) != value for variant in variants):
            distinguishing[name] = value
    if not distinguishing:
        return ""
    return "-" + digest(distinguishing)[:_HASH_DIGITS]
