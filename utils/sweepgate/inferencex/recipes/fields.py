"""Finds the fields of a single-node variant that we do not apply.

One that could change the numbers is an error, and so is any that we do not know. The others are warnings.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sweepgate.base.findings import Finding, did_you_mean
from sweepgate.inferencex.recipes.blocks import RULE, USE_LAUNCHER, Block, typed
from sweepgate.inferencex.recipes.engines import engine_block
from sweepgate.inferencex.recipes.engines.arguments import hyphenated
from sweepgate.inferencex.recipes.engines.protocol import Engine
from sweepgate.inferencex.recipes.fitting import SINGLE_ROLE
from sweepgate.inferencex.recipes.routers import ADDRESS_ARGUMENTS, has_router
from sweepgate.inferencex.recipes.services import WATCHERS, enabled_services


class _Harmless(NamedTuple):
    """A field without which the measurement is the same."""

    reason: str


# By field: True if it is applied or only describes, the fields inside it, or why it is not applied.
_Fields = Mapping[str, "bool | _Harmless | _Fields"]

_FROM_RUNNER_FILE = _Harmless("the allocation is described in runners.yaml")
_OWN_METRICS = _Harmless("sweepgate reads the server's metrics and the GPUs' power itself")
_NOT_VERIFIED = _Harmless("sweepgate does not compare it with what is installed")

_SERVICE: _Fields = {
    **dict.fromkeys(("name", "type", "enabled", "command", "args", "env", "start", "preamble", "container"), True),
    # Any service that exits fails the point, and there is no discovery plane to inherit.
    **dict.fromkeys(("critical", "inherit_discovery_env"), True),
    "placement": {"node": True},
    "options": {"store_config": True},
    "readiness": {
        **dict.fromkeys(("port", "timeout_seconds", "interval_seconds"), True),
        "tcp": {"port": True},
        "http": {"port": True, "path": True},
    },
    "metrics": _OWN_METRICS,
    "cpus_per_task": _FROM_RUNNER_FILE,
}


def unapplied_fields(recipe: Block, engine: Engine) -> list[Finding]:
    findings = list(_walk(recipe, _recipe_fields(recipe, engine), ""))
    findings += _walk(engine_block(recipe), dict.fromkeys(("type", *engine.ENGINE_FIELDS), True), "engine.")
    findings += _frontend_findings(recipe, engine)
    engine_args = recipe.block("roles").block(SINGLE_ROLE).block("args")
    findings += _replaced_arguments(engine_args, engine.OURS_TO_SET, "roles.agg.args.")
    if has_router(recipe):
        findings += _replaced_arguments(recipe.block("frontend").block("args"), ADDRESS_ARGUMENTS, "frontend.args.")
    for service in enabled_services(recipe):
        if service.text("type") in WATCHERS:
            message = f"the service `{service.text('name')}` is not started: {_OWN_METRICS.reason}"
            findings.append(service.place.warning(RULE, message))
        else:
            findings += _walk(service, _SERVICE, "services.")
    return findings


def _recipe_fields(recipe: Block, engine: Engine) -> _Fields:
    role = dict.fromkeys(("nodes", "workers", "gpus", "args", "env", *engine.ROLE_FIELDS), True)
    of_router = has_router(recipe) or _Harmless("requests go straight to the engine")
    return {
        **dict.fromkeys(("schema", "name", "engine", "environment", "setup_script", "services"), True),
        "roles": {SINGLE_ROLE: role},
        "model": {"path": True, "container": True, "precision": True},
        "resources": {"gpu_type": True, "gpus_per_node": True},
        "health_check": {"max_attempts": True, "interval_seconds": True},
        "benchmark": {
            **dict.fromkeys(("type", "command", "env", "client", "acceptance"), True),
            "placement": _Harmless("the client runs on the server's node"),
        },
        "frontend": {
            "type": True,
            "enable_multiple_frontends": _Harmless("one server needs one front end"),
            "args": of_router,
            "env": of_router,
            "container_image": True,
        },
        "identity": {
            "model": {"repo": True, "revision": _is_revision_served(recipe) or _NOT_VERIFIED},
            "container": {"image": True},
            "frameworks": _NOT_VERIFIED,
        },
        **dict.fromkeys(("slurm", "sbatch_directives", "srun_options"), _FROM_RUNNER_FILE),
        **dict.fromkeys(("observability", "telemetry"), _OWN_METRICS),
    }


def _is_revision_served(recipe: Block) -> bool:
    args = recipe.block("roles").block(SINGLE_ROLE).block("args")
    return recipe.block("identity").block("model").text("revision") == args.text("revision")


def _walk(block: Block, fields: _Fields, above: str) -> Iterator[Finding]:
    for key, value in block.items():
        known = fields.get(key)
        place = block.place_of(key)
        if value is None or known is True or (known is not None and _asks_for_nothing(typed(value))):
            continue
        if isinstance(known, _Harmless):
            yield place.warning(RULE, f"`{above}{key}` is not applied: {known.reason}")
        elif isinstance(known, Mapping):
            yield from _walk(block.block(key), known, f"{above}{key}.")
        else:
            remedy = did_you_mean(key, fields.keys() - {key}, USE_LAUNCHER)
            yield place.error(RULE, f"`{above}{key}` is a field that sweepgate cannot apply", remedy)


def _asks_for_nothing(value: object) -> bool:
    if isinstance(value, dict):
        return all(_asks_for_nothing(item) for item in value.values())
    return value is None or value is False or value == []


def _frontend_findings(recipe: Block, engine: Engine) -> Iterator[Finding]:
    frontend = recipe.block("frontend")
    kind = frontend.text("type")
    place = frontend.place_of("type")
    if kind == "atomesh" == engine.FRONTEND:
        yield place.warning(RULE, "the router `atomesh` is not started: requests go straight to the one ATOM server")
    elif kind not in (None, engine.FRONTEND) and not has_router(recipe):
        message = f"`frontend.type` is `{kind}`, which sweepgate does not start for this engine"
        yield place.error(RULE, message, USE_LAUNCHER)


def _replaced_arguments(args: Block, ours: tuple[str, ...], above: str) -> Iterator[Finding]:
    for key, value in args.items():
        if hyphenated(key) in ours and value is not None:
            reason = "sweepgate itself sets the model, the addresses and the ports"
            yield args.place_of(key).warning(RULE, f"`{above}{key}` is not applied: {reason}")
