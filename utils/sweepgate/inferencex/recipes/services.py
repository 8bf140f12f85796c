"""A recipe's `services`: further processes on the server's node, such as a KV store."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sweepgate.inferencex.recipes.blocks import Block, typed
from sweepgate.inferencex.recipes.engines.atom import LMCACHE_PORT
from sweepgate.inferencex.recipes.engines.protocol import HOST
from sweepgate.inferencex.recipes.programs import LOGS, Location, Program, Readiness, image_at
from sweepgate.inferencex.recipes.routers import ROUTER

# srt-slurm's ports, which recipes count on.
_MOONCAKE_PORT = 8700
_MOONCAKE_METADATA_PORT = 8701
_MOONCAKE_METRICS_PORT = 8702
_LMCACHE_HTTP_PORT = 8751
_MOONCAKE_FILE = f"{LOGS}/mooncake_store_config.json"
_MOONCAKE = "mooncake-master"

_BEFORE_THE_SERVER = ("infra", "before_workers")
_AFTER_THE_SERVER = "after_frontend"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,60}")


class _Kind(NamedTuple):
    """The defaults of a service's `type`."""

    command: str
    start: str
    ready: tuple[Readiness, ...] = ()


_KINDS = {
    "generic": _Kind("", _AFTER_THE_SERVER),
    _MOONCAKE: _Kind(
        f"mooncake_master --port={_MOONCAKE_PORT} --enable_http_metadata_server=true"
        f" --http_metadata_server_port={_MOONCAKE_METADATA_PORT} --eviction_high_watermark_ratio=0.9"
        " --default_kv_lease_ttl=10000 --rpc_thread_num=16 --enable_metric_reporting=true"
        f" --metrics_port={_MOONCAKE_METRICS_PORT}",
        "before_workers",
        (Readiness(_MOONCAKE_PORT), Readiness(_MOONCAKE_METADATA_PORT)),
    ),
    "lmcache-server": _Kind(
        f"lmcache server --host {HOST} --port {LMCACHE_PORT} --http-host {HOST} --http-port {_LMCACHE_HTTP_PORT}",
        "before_workers",
        (Readiness(_LMCACHE_HTTP_PORT, "/healthcheck"),),
    ),
}
# These only watch, so a measurement is the same without them.
WATCHERS = ("dcgm-exporter", "node-exporter", "process-exporter", "otel-collector")


@dataclass
class Services:
    before_server: list[Program] = field(default_factory=list)
    after_server: list[Program] = field(default_factory=list)
    # What the server needs to find them: variables, and files by path.
    server_env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


def enabled_services(recipe: Block) -> list[Block]:
    return [service for service in recipe.blocks("services") if service.switch("enabled", default=True)]


def services_of(recipe: Block, location: Location, gpus: int) -> Services:
    """Raises InputError for a service that we cannot start."""
    services = Services()
    names = {"server", ROUTER}
    for service in enabled_services(recipe):
        kind_name = service.text("type") or "generic"
        if kind_name in WATCHERS:
            continue
        if kind_name not in _KINDS:
            remedy = f"sweepgate starts {', '.join(_KINDS)}. Give its `command` under the first, or use a launcher."
            raise service.error("type", f"is `{kind_name}`, a service that sweepgate does not start", remedy)
        kind = _KINDS[kind_name]

        program = _program_of(service, kind, _placeholders(location, gpus))
        if program.name in names:
            raise service.error("name", "is that of another process of this recipe", "Rename it.")
        names.add(program.name)

        start = service.text("start") or kind.start
        if start in _BEFORE_THE_SERVER:
            services.before_server.append(program)
        elif start == _AFTER_THE_SERVER:
            services.after_server.append(program)
        else:
            raise service.error("start", f"is `{start}`", f"Write `before_workers` or `{_AFTER_THE_SERVER}`.")
        if kind_name == _MOONCAKE:
            _point_server_at_mooncake(service, services)
    return services


def _placeholders(location: Location, gpus: int) -> dict[str, object]:
    values: dict[str, object] = {
        "node_id": 0,
        "index": 0,
        "gpus_per_node": gpus,
        "master_port": _MOONCAKE_PORT,
        "metadata_port": _MOONCAKE_METADATA_PORT,
    }
    values |= dict.fromkeys(("node", "head_node", "infra_node"), location.node)
    values |= dict.fromkeys(("node_ip", "head_ip", "infra_ip"), HOST)
    return values


def with_placeholders(text: str, values: dict[str, object]) -> str:
    """Other braces, as of JSON, stay."""
    return re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], match[0])), text)


def _program_of(service: Block, kind: _Kind, values: dict[str, object]) -> Program:
    name = service.text("name") or ""
    if not _NAME.fullmatch(name):
        raise service.error("name", "is missing, or cannot name a log file", "Use letters, digits, `-` and `_`.")
    command = service.words("command") or kind.command.split()
    if not command:
        raise service.error("command", f"is missing from the service `{name}`", "Give it, as a list of words.")
    placement = service.block("placement")
    if placement.text("node") == "dedicated":
        raise placement.error("node", "asks for a further node, and a single-node point has only one", "Remove it.")

    readiness = service.block("readiness")
    env = service.variables("env")
    return Program(
        name=name,
        words=[with_placeholders(word, values) for word in command + service.words("args")],
        env={variable: with_placeholders(value, values) for variable, value in env.items()},
        preamble=with_placeholders(service.text("preamble") or "", values),
        ready=_readiness_of(readiness) or list(kind.ready),
        ready_seconds=readiness.number("timeout_seconds"),
        image=image_at(service, "container"),
    )


def _readiness_of(readiness: Block) -> list[Readiness]:
    http = readiness.block("http")
    port = http.number("port") or readiness.block("tcp").number("port") or readiness.number("port")
    if not port:
        return []
    if port >= 2**16:
        raise readiness.error("port", f"is {port}", "Write a port below 65536.")
    return [Readiness(port, (http.text("path") or "/") if http else None)]


def _point_server_at_mooncake(service: Block, services: Services) -> None:
    master = f"{HOST}:{_MOONCAKE_PORT}"
    services.server_env |= {
        "MOONCAKE_MASTER": master,
        "MOONCAKE_TE_META_DATA_SERVER": f"http://{HOST}:{_MOONCAKE_METADATA_PORT}/metadata",
        "MOONCAKE_LOCAL_HOSTNAME": HOST,
    }
    store = service.block("options").block("store_config")
    if store:
        services.server_env["MOONCAKE_CONFIG_PATH"] = _MOONCAKE_FILE
        services.files[_MOONCAKE_FILE] = json.dumps(typed(store) | {"master_server_address": master}, indent=2)
