"""What a launch script is told about its point: InferenceX's variables, and a few of ours."""

import json
from collections.abc import Iterable, Mapping

from sweepgate.config.master import Topology
from sweepgate.config.model import Model
from sweepgate.config.runners import Hardware
from sweepgate.launch.placement import ROUTER, Instance
from sweepgate.plan.curves import Curve
from sweepgate.plan.eval_room import context_for_eval
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.recipe import fingerprint

# What a dry run shows. A real run replaces it with a port that is free.
DEFAULT_PORT = 8888
# These differ between points and evals that can share a server.
PER_POINT_VARIABLES = ("CONC", "RUN_EVAL", "EVAL_ONLY", "RESULT_FILENAME", "MAX_MODEL_LEN")
# It names a tuned table for aiter. Only `serve` acts on it.
TABLE_VARIABLE = "EXTRA_AITER_TABLE"
_RANDOM_RANGE_RATIO = 0.8
_FINGERPRINT_DIGITS_IN_NAME = 16


def script_variables(job: Job, task: Point, concs: list[int], hardware: Hardware, node: str) -> dict[str, str]:
    """The variables for one point or eval. The config's own come last, and so win.

    `concs` are all the concurrencies that one start of the server is meant for, which a multi-node script is told.
    `node` is the name of the runner.
    """
    curve = job.curve
    if not curve.workers or not curve.workload.shares_server:
        concs = [task.conc]

    values = _point_values(curve, task, concs, node)
    if curve.topology:
        values |= _topology_values(curve.topology)
    else:
        values |= _multi_node_values(job, task, concs)
    values |= curve.workload.script_variables()
    values |= _hardware_values(hardware)
    values |= _power_values(curve, task)

    variables = _as_variables(values)
    variables |= curve.settings
    variables |= curve.variables
    return variables


def worker_variables(curve: Curve, instance: Instance, head_address: str = "$HEAD_ADDRESS") -> dict[str, str]:
    """What a worker of a multi-node curve is told besides. It sees its own topology under the single-node names."""
    values: dict[str, object] = {
        "ROLE": instance.role,
        **_topology_values(curve.workers[instance.role]),
        "NNODES": instance.node_count,
        "NODE_RANK": instance.node_rank,
        "HEAD_ADDRESS": head_address,
    }
    for own in curve.own or ():
        if own.role == instance.role:
            values[own.variable] = own.text
    return _as_variables(values)


def router_variables(curve: Curve, urls: Mapping[str, list[str]] | None = None) -> dict[str, str]:
    """What the router is told besides: the workers' URLs, by role. A dry run has none, and gets `$PREFILL_URLS`."""
    variables = {"ROLE": ROUTER}
    for role in curve.workers:
        name = f"{role.upper()}_URLS"
        if urls is None:
            variables[name] = f"${name}"
        else:
            variables[name] = " ".join(urls[role])
    return variables


def max_model_len(curve: Curve, task: Point) -> int:
    """The context that a script is asked for. An eval needs room to answer, however short the workload."""
    if not task.is_eval:
        return curve.workload.max_model_len
    max_tokens = curve.accuracy.max_tokens if curve.accuracy else None
    return context_for_eval(curve.workload.max_model_len, max_tokens)


def result_filename(curve: Curve, concs: list[int], node: str) -> str:
    """The name, without `.json`, under which InferenceX's scripts write their result."""
    parts = [curve.workload.experiment_name(curve, concs[0]), curve.precision, curve.framework]
    if curve.topology:
        parts.append(_topology_name(curve.topology, attention_label="dpa"))
    for role, worker in curve.workers.items():
        topology = _topology_name(worker, attention_label="dp")
        parts.append(f"{role}-{topology}-nw{worker.num_worker}")
    parts += [
        f"disagg-{_as_text(curve.disagg)}",
        f"spec-{curve.spec_decoding}",
        f"conc{_join(concs, 'x')}",
        node,
        f"recipe-{fingerprint(curve)[:_FINGERPRINT_DIGITS_IN_NAME]}",
    ]
    return "_".join(parts)


def _topology_name(topology: Topology, attention_label: str) -> str:
    parts = [
        f"tp{topology.tp}",
        f"pp{topology.pp}",
        f"dcp{topology.dcp_size}",
        f"pcp{topology.pcp_size}",
        f"ep{topology.ep}",
        f"{attention_label}{_as_text(topology.dp_attn)}",
    ]
    return "-".join(parts)


def _point_values(curve: Curve, task: Point, concs: list[int], node: str) -> dict[str, object]:
    """The variables that every point has, in the order in which a dry run lists them."""
    of_workload = curve.workload.script_variables()
    return {
        "EXP_NAME": curve.workload.experiment_name(curve, task.conc),
        "IMAGE": curve.image,
        "MODEL": curve.model,
        "MODEL_PREFIX": curve.model_prefix,
        "FRAMEWORK": curve.framework,
        "PRECISION": curve.precision,
        "ISL": curve.isl,
        "OSL": curve.osl,
        "MAX_MODEL_LEN": max_model_len(curve, task),
        "SPEC_DECODING": curve.spec_decoding,
        "DISAGG": curve.disagg,
        "CONC": task.conc,
        "RUN_EVAL": task.is_eval,
        "EVAL_ONLY": task.is_eval,
        "RANDOM_RANGE_RATIO": _RANDOM_RANGE_RATIO,
        "RUNNER_TYPE": curve.runner,
        "RUNNER_NAME": node,
        "RECIPE_FINGERPRINT": fingerprint(curve),
        "ROUTER_METADATA": curve.router,
        "KV_P2P_TRANSFER": curve.kv_p2p_transfer,
        "SCENARIO_TYPE": of_workload["SCENARIO_TYPE"],
        "SCENARIO_SUBDIR": of_workload["SCENARIO_SUBDIR"],
        "IS_AGENTIC": of_workload["IS_AGENTIC"],
        "IS_MULTINODE": bool(curve.workers),
        "RESULT_FILENAME": result_filename(curve, concs, node),
        "PORT": DEFAULT_PORT,
    }


def _topology_values(topology: Topology) -> dict[str, object]:
    return {
        "TP": topology.tp,
        "PP_SIZE": topology.pp,
        "DCP_SIZE": topology.dcp_size,
        "PCP_SIZE": topology.pcp_size,
        "EP_SIZE": topology.ep,
        "DP_ATTENTION": topology.dp_attn,
        "GPU_COUNT": topology.gpus,
    }


def _multi_node_values(job: Job, task: Point, concs: list[int]) -> dict[str, object]:
    values: dict[str, object] = {"CONC_LIST": _join(concs, " ")}
    for role, worker in job.curve.workers.items():
        prefix = role.upper()
        values |= {
            f"{prefix}_NUM_WORKERS": worker.num_worker,
            f"{prefix}_TP": worker.tp,
            f"{prefix}_EP": worker.ep,
            f"{prefix}_PP_SIZE": worker.pp,
            f"{prefix}_DCP_SIZE": worker.dcp_size,
            f"{prefix}_PCP_SIZE": worker.pcp_size,
            f"{prefix}_DP_ATTN": worker.dp_attn,
            f"{prefix}_HARDWARE": worker.hardware,
        }
        if worker.dwdp_size:
            values[f"{prefix}_DWDP_SIZE"] = worker.dwdp_size
    values["EVAL_CONC"] = ""
    if task.is_eval:
        eval_concs = [other.conc for other in job.evals]
        values["EVAL_CONC"] = _join(eval_concs, " ")
    return values


def _hardware_values(hardware: Hardware) -> dict[str, object]:
    """A fact that `runners.yaml` does not state stays unset."""
    values: dict[str, object] = {}
    if hardware.arch:
        values["GPU_ARCH"] = hardware.arch
    if hardware.cu_count:
        values["GPU_CU_COUNT"] = hardware.cu_count
    if hardware.gpus_per_node:
        values["GPUS_PER_NODE"] = hardware.gpus_per_node
    return values


def _power_values(curve: Curve, task: Point) -> dict[str, object]:
    """Only what the point's entry asks for is set. An eval's power is of no interest."""
    if task.is_eval:
        return {}
    listing = curve.listing_at(task.conc)
    demands = {"POWER": listing.power, "CPU_POWER": listing.cpu_power, "REQUIRE_POWER": listing.require_power}
    return {name: 1 for name, is_set in demands.items() if is_set}


def _join(concs: Iterable[int], separator: str) -> str:
    return separator.join(str(conc) for conc in concs)


def _as_variables(values: dict[str, object]) -> dict[str, str]:
    return {name: _as_text(value) for name, value in values.items()}


def _as_text(value: object) -> str:
    """A value as InferenceX's workflows pass it to a script."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Model):
        return json.dumps(value.as_data())
    return str(value)
