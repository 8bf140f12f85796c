"""The router that a recipe's `frontend` puts before its one server, to spread requests over data-parallel ranks."""

from sweepgate.inferencex.recipes.blocks import USE_LAUNCHER, Block
from sweepgate.inferencex.recipes.engines.arguments import flags, key_of
from sweepgate.inferencex.recipes.engines.protocol import HOST
from sweepgate.inferencex.recipes.engines.vllm import data_parallel_size
from sweepgate.inferencex.recipes.programs import Location, Program, Readiness, image_at

ROUTER = "router"
_COMMANDS = {
    "sglang-router": ["python3", "-m", "sglang_router.launch_router"],
    "vllm-router": ["vllm-router"],
    "smg": ["smg", "launch"],
}
# We set these, whatever the recipe says.
ADDRESS_ARGUMENTS = ("worker-urls", "host", "port", "prometheus-host", "prometheus-port")
_GRPC_SWITCHES = ("grpc", "grpc-mode", "smg-grpc-mode")
_RANKS = "intra-node-data-parallel-size"


def has_router(recipe: Block) -> bool:
    return recipe.block("frontend").text("type") in _COMMANDS


def engine_port(recipe: Block, location: Location) -> int:
    return location.port + 1 if has_router(recipe) else location.port


def router_of(recipe: Block, engine_args: Block, location: Location, setup: list[list[str]]) -> Program:
    """It is started when the engine is healthy. `setup` is the engine's."""
    frontend = recipe.block("frontend")
    kind = frontend.text("type") or ""
    args = frontend.block("args")
    grpc = key_of(engine_args, *_GRPC_SWITCHES)
    if engine_args.switch(grpc):
        raise engine_args.error(
            grpc, "makes the server speak gRPC, and sweepgate only starts HTTP servers", USE_LAUNCHER
        )

    words = [*_COMMANDS[kind], "--worker-urls", f"http://{HOST}:{engine_port(recipe, location)}"]
    words += ["--host", HOST, "--port", str(location.port)]
    # Its usual port for metrics may be another job's.
    words += ["--prometheus-host", HOST, "--prometheus-port", str(location.port + 2)]
    ranks = data_parallel_size(engine_args)
    if kind == "vllm-router" and ranks > 1 and args.get(key_of(args, _RANKS)) is None:
        words += [f"--{_RANKS}", str(ranks)]
    words += flags(args, without=ADDRESS_ARGUMENTS)

    return Program(
        name=ROUTER,
        words=words,
        env=recipe.variables("environment") | frontend.variables("env"),
        # SGLang's images hold their router. The others are installed by the set-up.
        setup=[] if kind == "sglang-router" else setup,
        ready=[Readiness(location.port, "/health")],
        has_gpus=False,
        image=image_at(frontend, "container_image"),
    )
