"""What a launch script is told about its point: InferenceX's variables, and a few of ours."""

import json

from sweepgate.config.master import Topology
from sweepgate.config.model import Model
from sweepgate.config.runners import Hardware
from sweepgate.launch.placement import Seat
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job, Point
from sweepgate.plan.recipe import fingerprint

DEFAULT_PORT = 8888


def script_variables(job: Job, task: Point, hardware: Hardware, node: str = "local") -> dict[str, str]:
    curve = job.curve
    concs = [
        other.conc for other in (job.evals if task.is_eval and job.driver != "sweepgate" else job.points or job.evals)
    ]
    concs = concs if curve.workload.shares_server else [task.conc]
    values: dict[str, object] = {
        "EXP_NAME": curve.workload.experiment_name(curve, task.conc),
        "IMAGE": curve.image,
        "MODEL": curve.model,
        "MODEL_PREFIX": curve.model_prefix,
        "FRAMEWORK": curve.framework,
        "PRECISION": curve.precision,
        "ISL": curve.isl,
        "OSL": curve.osl,
        "MAX_MODEL_LEN": curve.workload.max_model_len,
        "SPEC_DECODING": curve.spec_decoding,
        "DISAGG": curve.disagg,
        "CONC": task.conc,
        "RUN_EVAL": task.is_eval,
        "EVAL_ONLY": task.is_eval,
        "RANDOM_RANGE_RATIO": 0.8,
        "RUNNER_TYPE": curve.runner,
        "RUNNER_NAME": node,
        "RECIPE_FINGERPRINT": fingerprint(curve),
        "ROUTER_METADATA": curve.router,
        "KV_P2P_TRANSFER": curve.kv_p2p_transfer,
        "IS_MULTINODE": bool(curve.workers),
        "RESULT_FILENAME": result_filename(curve, concs if curve.workers else [task.conc], node),
        "PORT": DEFAULT_PORT,
    }
    values |= _topology(curve.topology) if curve.topology else _workers(curve, concs) | {"EVAL_CONC": None}
    if curve.workers and task.is_eval:
        values["EVAL_CONC"] = " ".join(str(other.conc) for other in job.evals)
    values |= curve.workload.script_variables()
    facts = {"GPU_ARCH": hardware.arch, "GPU_CU_COUNT": hardware.cu_count, "GPUS_PER_NODE": hardware.gpus_per_node}
    values |= {name: value for name, value in facts.items() if value}
    return {name: _text(value) for name, value in values.items()} | curve.settings | (curve.env or {})


def result_filename(curve: Curve, concs: list[int], node: str) -> str:
    def sizes(t: Topology, attention: str) -> str:
        return f"tp{t.tp}-pp{t.pp}-dcp{t.dcp_size}-pcp{t.pcp_size}-ep{t.ep}-{attention}{_text(t.dp_attn)}"

    layout = [sizes(curve.topology, "dpa")] if curve.topology else []
    layout += [f"{role}-{sizes(worker, 'dp')}-nw{worker.num_worker}" for role, worker in curve.workers.items()]
    parts = [
        curve.workload.experiment_name(curve, concs[0]),
        curve.precision,
        curve.framework,
        *layout,
        f"disagg-{_text(curve.disagg)}",
    ]
    parts += [f"spec-{curve.spec_decoding}", f"conc{'x'.join(map(str, concs))}", node]
    return "_".join([*parts, f"recipe-{fingerprint(curve)[:16]}"])


def role_variables(curve: Curve, seat: Seat, head_address: str = "$HEAD_ADDRESS") -> dict[str, str]:
    """A worker of a multi-node curve sees its own topology under the single-node names."""
    own = _topology(curve.workers[seat.role]) | {
        "NNODES": seat.node_count,
        "NODE_RANK": seat.node_rank,
        "HEAD_ADDRESS": head_address,
    }
    return {"ROLE": seat.role} | {name: _text(value) for name, value in own.items()}


def _topology(topology: Topology) -> dict[str, object]:
    sizes = {"TP": topology.tp, "PP_SIZE": topology.pp, "DCP_SIZE": topology.dcp_size, "PCP_SIZE": topology.pcp_size}
    return {**sizes, "EP_SIZE": topology.ep, "DP_ATTENTION": topology.dp_attn, "GPU_COUNT": topology.gpus}


def _workers(curve: Curve, concs: list[int]) -> dict[str, object]:
    values: dict[str, object] = {"CONC_LIST": " ".join(map(str, concs))}
    for role, w in curve.workers.items():
        sizes = {"NUM_WORKERS": w.num_worker, "TP": w.tp, "EP": w.ep, "PP_SIZE": w.pp, "DCP_SIZE": w.dcp_size}
        fields = {**sizes, "PCP_SIZE": w.pcp_size, "DP_ATTN": w.dp_attn, "HARDWARE": w.hardware}
        values |= {f"{role.upper()}_{name}": value for name, value in fields.items()}
    return values


def _text(value: object) -> str:
    if isinstance(value, Model):
        return json.dumps(value.as_data())
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
