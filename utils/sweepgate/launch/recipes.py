"""The steps of a curve that has recipes. A recipe is only read, so its dry run executes nothing."""

from dataclasses import replace
from pathlib import Path

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.config.runners import Site
from sweepgate.inferencex.recipes.blocks import RULE
from sweepgate.inferencex.recipes.programs import Location, Program
from sweepgate.inferencex.recipes.reader import CONFIGS_FOLDERS, Recipes, naming_config, of_config
from sweepgate.inferencex.recipes.serving import Binding, Serving, serving_of
from sweepgate.launch.client import client_for
from sweepgate.launch.command import Launch
from sweepgate.launch.placement import SERVER
from sweepgate.launch.reach.names import variables_read
from sweepgate.launch.recording import Recording, files_named_by, simulation_of
from sweepgate.launch.steps import Resolver, Step
from sweepgate.launch.variables import DEFAULT_PORT, PER_POINT_VARIABLES, TABLE_VARIABLE, max_model_len
from sweepgate.plan.jobs import Job, Point

_DRY_RUN_LOCATION = Location(DEFAULT_PORT, node="$HOSTNAME")


def recipe_step(resolver: Resolver, job: Job, task: Point, site: Site) -> Step:
    """The step of a single-node recipe that we serve and measure. Raises InputError if it cannot serve the task."""
    variables = resolver.variables(job, task, [task.conc])
    recipes = resolver.recipes
    as_configured = job.curve.model_copy(update={"image": job.config_image or job.curve.image})
    with naming_config(job.curve):
        variant = recipes.variant(as_configured, task.conc, is_eval=task.is_eval)
        recipe = recipes.bound(variant, as_configured, site.fabric)
        setup = recipes.setup_script(recipe)
        sets_context = task.is_eval and job.curve.workload.has_sequence_lengths
        binding = Binding(
            recipe=recipe,
            curve=job.curve,
            conc=task.conc,
            model=variables["MODEL"],
            runner_env=site.env,
            context=max_model_len(job.curve, task) if sets_context else None,
            acceptance_length=None if task.is_eval else recipes.acceptance_length(recipe, job.curve),
            configs_folder=setup.folder if setup else CONFIGS_FOLDERS[0],
            setup_script=setup.name if setup else None,
        )
        serving = serving_of(binding, _DRY_RUN_LOCATION)
        errors = [finding for finding in serving.findings if finding.severity == "error"]
        errors += _unread_table(serving, variables, recipe.place)
        if errors:
            raise InputError(*errors)

        client_place = recipe.block("benchmark").place_of("client")
        recording = _recording(serving, variables, resolver.root, recipes.files_named(recipe), client_place)
        client = client_for(job.curve, task, recording, resolver.root, variables)

    step = resolver.make_step(job, task, variables, {SERVER: recording}, client)
    return replace(
        step,
        variant=variant.reference,
        binding=binding,
        start_seconds=serving.start_seconds,
        unapplied=tuple(of_config(finding, job.curve) for finding in serving.findings),
    )


def require_sound_variant(recipes: Recipes, job: Job, task: Point, site: Site) -> str:
    """For a recipe that a launcher runs: raise InputError for what would make it refuse. Returns the variant."""
    with naming_config(job.curve):
        variant = recipes.variant(job.curve, task.conc, is_eval=task.is_eval)
        recipe = recipes.bound(variant, job.curve, site.fabric)
        if not task.is_eval:
            recipes.acceptance_length(recipe, job.curve)
    return variant.reference


def _unread_table(serving: Serving, variables: dict[str, str], place: Place) -> list[Finding]:
    """Otherwise the stock tables would be measured under the new table's name."""
    if not (variables | serving.engine.env).get(TABLE_VARIABLE):
        return []
    message = f"only a script that sources sweepgate.sh acts on {TABLE_VARIABLE}"
    return [place.error(RULE, message, "Set aiter's own AITER_CONFIG_ variable in `roles.agg.env`.")]


def _recording(serving: Serving, variables: dict[str, str], root: Path, named: set[str], place: Place) -> Recording:
    engine = serving.engine
    steps = []
    for program in serving.programs:
        if program is engine:
            steps += [("setup", *command) for command in program.setup]
            continue
        if program.image:
            steps.append(("image", program.name, program.image))
        steps.append(_as_side(program))

    # What a set-up script reads of the point makes it another server.
    read = variables_read(b"\n".join((root / path).read_bytes() for path in sorted(named) if path.endswith(".sh")))
    launch = Launch(
        command=tuple(engine.words),
        env=engine.env,
        setup=tuple(steps),
        setup_reads={name: variables[name] for name in PER_POINT_VARIABLES if name in read},
        files=serving.files or None,
    )
    uses = frozenset(named | files_named_by(launch.served_words, root))
    return Recording(
        launch=launch,
        client=tuple(serving.client),
        client_place=place,
        setup_places=(place,) * len(steps),
        uses=uses,
        simulation=simulation_of(launch, variables, root, uses),
    )


def _as_side(program: Program) -> tuple[str, ...]:
    """As a script would start it with the verb `side`."""
    assignments = [f"{name}={value}" for name, value in program.env.items()]
    words = program.words
    if program.preamble:
        words = ["bash", "-c", f'{program.preamble.rstrip()}\nexec "$@"', "-", *words]
    return ("side", program.name, *assignments, *words)
