"""All that a single-node variant starts for one point or eval, and how our client is to measure it."""

from dataclasses import dataclass, replace

from sweepgate.base.findings import Finding
from sweepgate.inferencex.recipes.blocks import Block
from sweepgate.inferencex.recipes.client import client_options
from sweepgate.inferencex.recipes.engines import OTHER, engine_block
from sweepgate.inferencex.recipes.engines.arguments import set_number
from sweepgate.inferencex.recipes.engines.protocol import HOST, Engine, Role
from sweepgate.inferencex.recipes.fields import unapplied_fields
from sweepgate.inferencex.recipes.fitting import SINGLE_ROLE, labels_of, require_engine
from sweepgate.inferencex.recipes.programs import CONFIGS, LOGS, MODEL, PROJECT, Location, Program, Readiness
from sweepgate.inferencex.recipes.routers import engine_port, has_router, router_of
from sweepgate.inferencex.recipes.services import Services, services_of, with_placeholders
from sweepgate.plan.curves import Curve

ENGINE = "server"
_USUAL_ATTEMPTS = 720
_USUAL_INTERVAL_SECONDS = 10


@dataclass(frozen=True)
class Binding:
    """A variant, with what its point or eval, its runner and the project's other files add to it."""

    recipe: Block
    curve: Curve
    conc: int
    # What the engine loads: the config's model, or the runner's folder of it.
    model: str
    # The runner's variables, which lie under the recipe's.
    runner_env: dict[str, str]
    # The context that an eval needs. None leaves it to the recipe.
    context: int | None
    acceptance_length: float | None
    # The project's folder that recipes know as `/configs`, and the path of the set-up script in it.
    configs_folder: str
    setup_script: str | None


@dataclass(frozen=True)
class Serving:
    # In the order in which they are started.
    programs: list[Program]
    # By path: what must be written first.
    files: dict[str, str]
    client: list[str]
    # How long the server may take to start, if the recipe says so.
    start_seconds: int | None
    # About what the recipe says and we do not do. With an error among them, the point must not run.
    findings: list[Finding]

    @property
    def engine(self) -> Program:
        return next(program for program in self.programs if program.name == ENGINE)


def serving_of(binding: Binding, location: Location) -> Serving:
    """Raises InputError for a value that cannot be used."""
    recipe = binding.recipe
    curve = binding.curve
    engine = require_engine(recipe, curve)
    services = services_of(recipe, location, curve.gpus)
    role = _role_of(binding, engine, services, location)
    speculates = bool(engine.speculation(role.args)) or (engine is OTHER and curve.spec_decoding != "none")
    command = engine.command(role)

    setup = [["bash", f"{CONFIGS}/{binding.setup_script}"]] if binding.setup_script else []
    server = Program(ENGINE, command.words, role.env, setup)
    client = client_options(recipe, curve, labels_of(curve, binding.conc), speculates=speculates)
    client_words = [f"--served-model={command.served_name}", *client.words]
    routers = []
    if has_router(recipe):
        server = replace(server, ready=[Readiness(role.port, "/health")])
        routers.append(router_of(recipe, role.args, location, setup))
        client_words.append(f"--metrics-url=http://{HOST}:{role.port}/metrics")

    # A staged model is mounted at its own path. Our client runs outside the container, and takes a hub id too.
    if binding.model.startswith("/"):
        location = replace(location, folders=location.folders | {MODEL: binding.model})
    for_client = replace(location, folders={MODEL: binding.model, PROJECT: "."})

    programs = [*services.before_server, server, *routers, *services.after_server]
    files = services.files | command.files
    return Serving(
        programs=[_at(location, program) for program in programs],
        files={location.with_real_folders(path): location.with_real_folders(text) for path, text in files.items()},
        client=[for_client.with_real_folders(word) for word in client_words],
        start_seconds=_start_seconds(recipe),
        findings=unapplied_fields(recipe, engine) + client.findings,
    )


def _role_of(binding: Binding, engine: Engine, services: Services, location: Location) -> Role:
    recipe = binding.recipe
    written = recipe.block("roles").block(SINGLE_ROLE)
    env = binding.runner_env | services.server_env
    for name, value in (written.variables("env") | recipe.variables("environment")).items():
        env[name] = with_placeholders(value, {"node": location.node, "node_id": 0})

    role = Role(
        written=written,
        engine=engine_block(recipe),
        args=written.block("args").clone(),
        env=env,
        model=binding.model,
        model_id=binding.curve.model,
        gpus=binding.curve.gpus,
        port=engine_port(recipe, location),
        folder=LOGS,
    )
    engine.set_acceptance(role, binding.acceptance_length)
    # The config's own come last, so that `sweepgate ab` can change any variable.
    role.env |= binding.curve.variables
    if binding.context:
        for key in engine.CONTEXT_KEYS:
            set_number(role.args, key, binding.context)
    return role


def _at(location: Location, program: Program) -> Program:
    real = location.with_real_folders
    return replace(
        program,
        words=[real(word) for word in program.words],
        env={name: real(value) for name, value in sorted(program.env.items())},
        setup=[[real(word) for word in command] for command in program.setup],
        preamble=real(program.preamble),
    )


def _start_seconds(recipe: Block) -> int | None:
    check = recipe.block("health_check")
    if not check:
        return None
    attempts = check.number("max_attempts") or _USUAL_ATTEMPTS
    return attempts * (check.number("interval_seconds") or _USUAL_INTERVAL_SECONDS)
