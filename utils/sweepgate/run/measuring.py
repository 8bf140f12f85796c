"""What our own client does on a healthy server, whoever started it: the probe, a point's measurement, an eval."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.progress import Progress
from sweepgate.config.settings import Settings
from sweepgate.launch.client import Client
from sweepgate.launch.load import Load
from sweepgate.launch.replay import Replay
from sweepgate.launch.steps import Step
from sweepgate.measure.accuracy import EvalError
from sweepgate.measure.batch import ClientDiedError
from sweepgate.measure.bench import measure, tokenizer_for
from sweepgate.measure.endpoint import Endpoint
from sweepgate.measure.power import as_telemetry, power_of, sampling
from sweepgate.measure.probe import probe
from sweepgate.measure.prompts import chat_template_for
from sweepgate.measure.replay.harness import HarnessError
from sweepgate.measure.replay.preparing import prepare
from sweepgate.measure.replay.replaying import measure_replay
from sweepgate.measure.served_model import other_model_note
from sweepgate.plan.jobs import Job
from sweepgate.results.loads.base import LoadResult
from sweepgate.run.evaluating import evaluate_step, require_eval_ready
from sweepgate.run.listeners import require_own_listener
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.schedulers.protocol import LOOPBACK
from sweepgate.run.server import Server, Watchdog
from sweepgate.run.session import Session

# A dying server fails requests before it exits. Its exit is the better explanation, and is waited for this long.
_EXIT_SECONDS_AFTER_PROBE = 0.3
_EXIT_SECONDS_AFTER_STEP = 0.5


def require_client_ready(settings: Settings, root: Path, progress: Progress, job: Job, step: Step) -> None:
    """Raise InputError for whatever the client lacks: an API key, a tokenizer, traces, a harness, lm-eval or questions.

    Found later, any of these would waste the start of a server.
    """
    load = step.our_client.load
    Endpoint.parse("localhost", load.api_key_env)  # only to see that the variable holds a key
    if step.task.is_eval:
        require_eval_ready(settings, root, job)
    elif isinstance(load, Replay):
        prepare(load, settings.replay.harness, progress)
    else:
        chat_template_for(load, tokenizer_for(load))


def measure_steps(session: Session, server: Server, steps: list[Step]) -> None:
    """Probe the server, and then do the steps in order, until one leaves a doubt about the server."""
    client = steps[0].our_client
    session.context.require_unedited(session.job)  # the set-up may have taken long
    if server.endpoint.host in (LOOPBACK, session.processes.nodes[0].address):
        require_own_listener(server.endpoint.port, server.all_processes.values())
    if note := other_model_note(server.endpoint_for(client), client.load.model):
        session.notes.append(note)

    if steps[0].simulation:
        session.probe_skipped = f"the server simulates speculative acceptance ({steps[0].simulation})"
    elif not client.probe and session.job.curve.has_recipe:
        session.probe_skipped = "the recipe turns it off with `--no-probe` in `benchmark.client`"
    elif not client.probe:
        session.probe_skipped = "the script turns it off with `client --no-probe`"
    else:
        with session.timed("probe"):
            _probe(session, server, client)

    for step in steps:
        session.logs.mark_as_read([process.log for process in server.all_processes.values()])
        try:
            outcome = _do_step(session, server, step)
        except PhaseError as error:
            # The later steps are not to blame, and get a new server.
            session.fail([step], error)
            return
        server_is_sound = session.finish(step, outcome)
        if not server_is_sound:
            return


def _probe(session: Session, server: Server, client: Client) -> None:
    """Raise PhaseError if the server's output is garbage, however fast it comes."""
    verdict = probe(
        server.endpoint_for(client),
        client.load.model,
        chat=client.load.is_chat,
        timeout=session.context.settings.deadlines.silence,
    )
    if verdict.sane:
        server.require_alive("probe")
        session.probed = True
        return
    server.require_alive("probe", wait=_EXIT_SECONDS_AFTER_PROBE)
    if verdict.sane is None:
        session.probe_skipped = f"the server answered none of its requests ({verdict.evidence})"
        curve = session.job.curve
        session.context.progress.event(f"{curve.id}: the output could not be probed ({verdict.evidence})")
        return
    option = "`--no-probe` to `benchmark.client`" if session.job.curve.has_recipe else "`client --no-probe`"
    advice = f"For a model that is not meant to make sense, add {option}"
    raise PhaseError("probe", f"the server is healthy but emits garbage: {verdict.evidence}. {advice}")


def _do_step(session: Session, server: Server, step: Step) -> Outcome:
    do = evaluate_step if step.task.is_eval else _measure
    try:
        with session.timed(step.phase):
            outcome = do(session, server, step)
    except (ClientDiedError, EvalError, HarnessError) as error:
        server.require_alive(step.phase)
        raise PhaseError(step.phase, str(error)) from None
    if outcome.status == "invalid":
        server.require_alive(step.phase, wait=_EXIT_SECONDS_AFTER_STEP)
    return outcome


def _measure(session: Session, server: Server, step: Step) -> Outcome:
    context = session.context
    load = step.our_client.load
    # Only this machine's GPUs can be read, and their power would pass for that of a whole multi-node server.
    gpus = session.idle_gpus if len(session.processes.nodes) == 1 else []
    measured: LoadResult
    with sampling(gpus) as samples:
        if isinstance(load, Replay):
            measured = _replay(session, server, step, load)
        else:
            measured = _send_fixed_lengths(session, server, step, load)
    # A router drops a worker that stops answering, and goes on with the others.
    if shortage := server.missing_workers():
        measured = measured.model_copy(update={"notes": [*measured.notes, f"after this point {shortage}"]})

    outcome = Outcome.of_load(measured)
    if not measured.valid or not measured.window:
        return outcome
    if samples:
        telemetry = context.folder.point_folder(step.task.id) / "gpu_metrics.csv"
        with suppress(OSError):  # a full disk must not cost the point itself
            write_atomically(telemetry, as_telemetry(samples))
    return replace(outcome, power=power_of(samples, measured.window, session.job.curve.gpus))


def _send_fixed_lengths(session: Session, server: Server, step: Step, load: Load) -> LoadResult:
    context = session.context
    deadlines = context.settings.deadlines
    watchdog = Watchdog(server, step.phase, deadlines.point, deadlines.silence)

    def watch(stage: str, done: int, total: int, made_progress: bool) -> None:
        watchdog.check(made_progress=made_progress)
        context.progress.status(f"{step.task.id}: {stage}, {done} of {total} requests")

    load = replace(load, url=server.endpoint.url)
    return measure(load, watch, _engines(server, step), server.decoders)


def _replay(session: Session, server: Server, step: Step, replay: Replay) -> LoadResult:
    context = session.context
    deadlines = context.settings.deadlines
    prepared = prepare(replay, context.settings.replay.harness, context.progress)
    watchdog = Watchdog(server, step.phase, deadlines.point + replay.duration, deadlines.silence)

    def watch(status: str, made_progress: bool) -> None:
        watchdog.check(made_progress=made_progress)
        context.progress.status(f"{step.task.id}: {status}")

    return measure_replay(
        prepared,
        server.endpoint.url,
        watch,
        engines=_engines(server, step),
        decoders=server.decoders,
        gpus=session.job.curve.gpus,
        keep_in=session.logs.folder / "replay",
    )


def _engines(server: Server, step: Step) -> list[Endpoint]:
    """Those that read the prompts. A router does not repeat their metrics."""
    urls = step.our_client.metrics_urls_at(server.endpoint.port)
    named = [Endpoint.parse(url) for url in urls]
    return named or server.prompt_readers or [server.endpoint_for(step.our_client)]
