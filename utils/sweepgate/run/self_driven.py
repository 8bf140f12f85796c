"""Runs an InferenceX script that drives its own benchmark, or a site's launcher command, and judges what it left."""

import time
from functools import partial
from pathlib import Path

from sweepgate.base.logs import last_line
from sweepgate.base.process import Command, clean_up_only
from sweepgate.base.slurm import has_ended, job_state, scancel_for, submitted_from
from sweepgate.config.settings import Deadlines
from sweepgate.launch.steps import Step
from sweepgate.plan.curves import Curve
from sweepgate.run.gates import accuracy_of, with_gate
from sweepgate.run.launching import run_launcher
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.recipe_launching import is_inferencexs, prepare_copy, remove_clones
from sweepgate.run.script_results import read_outcome
from sweepgate.run.session import Session
from sweepgate.run.workspace import workspace_for

_POLL_SECONDS = 1
# Slurm forgets a job some minutes after its end. Its result files then have to speak for it.
_GOOD_ENDINGS = ("COMPLETED", "FORGOTTEN")


def run_self_driven(session: Session, steps: list[Step]) -> None:
    """Run the script once for all the steps, and then look for each step's result among its files.

    A crash is recorded against the first concurrency that has no good result, and those after it.
    If they all have one, it is recorded against the last.
    """
    session.probe_skipped = "the script measures by itself"
    crash = None
    try:
        with session.timed(steps[0].phase):
            _run_in_workspace(session, steps)
    except PhaseError as error:
        crash = error

    curve = session.job.curve
    accuracy = accuracy_of(curve, session.context.settings, session.context.spec.root)
    for index, step in enumerate(steps):
        outcome = read_outcome(curve, step, session.logs.script_files, accuracy)
        if outcome.accuracy:
            outcome = Outcome.of_score(with_gate(outcome.accuracy, curve, session.context.settings))
        is_last = index == len(steps) - 1
        if crash and (outcome.status != "ok" or is_last):
            session.fail(steps[index:], crash)
            return
        session.finish(step, outcome)


def script_deadline(deadlines: Deadlines, curve: Curve, steps: list[Step]) -> float:
    """The phases of such a script cannot be told apart from outside, so it gets the sum of their deadlines."""
    if steps[0].task.is_eval:
        return deadlines.start + len(steps) * deadlines.eval
    seconds_per_point = deadlines.point + curve.workload.seconds_asked_by(steps[0].variables)
    return deadlines.start + len(steps) * seconds_per_point


def _run_in_workspace(session: Session, steps: list[Step]) -> None:
    context = session.context
    processes = session.processes
    site = context.site(session.job)
    deadline = script_deadline(context.settings.deadlines, session.job.curve, steps)
    phase = steps[0].phase

    clones_srt_slurm = session.gets_own_nodes and is_inferencexs(session.job.curve, site)
    prepare = partial(prepare_copy, context.spec.root) if clones_srt_slurm else None

    with workspace_for(context.spec.root, site, session.logs, context.folder.path, prepare) as workspace:
        workspace_as_seen = site.workspace if site.runs_container else workspace
        variables = steps[0].variables | {
            "PORT": str(processes.reserve_port()),
            "GITHUB_WORKSPACE": str(workspace),
            # If the script comes to `serve` after all, it ends there instead of idling until its deadline.
            "SWEEPGATE_SELF_DRIVEN": "1",
            "RESULT_DIR": f"{workspace_as_seen}/results",
        }
        try:
            if session.gets_own_nodes:
                _run_on_own_nodes(session, workspace, variables, phase, deadline)
            else:
                script = processes.start_script("script", workspace, variables, processes.nodes[0], session.job.gpus)
                processes.wait_for_success(script, phase, "the script", deadline)
        finally:
            processes.close()  # nothing may still be writing while the files are gathered
            if clones_srt_slurm:
                remove_clones(workspace)


def _run_on_own_nodes(
    session: Session,
    workspace: Path,
    variables: dict[str, str],
    phase: str,
    deadline: float,
) -> None:
    """Start the site's launcher if it has one, or else the script, on this machine and outside any container."""
    job = session.job
    launcher = session.context.site(job).launcher
    log_folder = workspace / "logs"
    log_folder.mkdir(exist_ok=True)
    env = variables | {
        "MODEL_NAME": job.curve.model.rpartition("/")[2],
        "BENCHMARK_LOGS_DIR": str(log_folder),
    }
    if launcher:
        run_launcher(session, workspace, env, phase, deadline)
        return
    process = session.processes.start("script", Command(["bash", f"./{job.script}"], workspace, env))
    session.processes.wait_for_success(process, phase, "the script", deadline)

    # InferenceX's multi-node scripts submit a Slurm job, print its id and exit.
    printed = last_line(process.log)
    if printed.partition(";")[0].isdigit() and submitted_from(printed, workspace):
        follow_slurm_job(session, printed, phase, deadline)


def follow_slurm_job(session: Session, slurm_id: str, phase: str, deadline: float) -> None:
    """Wait for a job that the script submitted, which is cancelled if the session ends first.

    Time in the queue does not count against the deadline.
    """
    session.processes.start("scancel", clean_up_only(*scancel_for(slurm_id)))
    started = time.monotonic()
    while True:
        state, _ = job_state(slurm_id)
        if has_ended(state):
            break
        session.show_status(f"Slurm job {slurm_id} is {state.lower()}")
        if state == "PENDING":
            started = time.monotonic()
        if time.monotonic() - started > deadline:
            raise PhaseError(phase, f"Slurm job {slurm_id}: not finished within the deadline of {deadline:g} s")
        time.sleep(_POLL_SECONDS)
    if state not in _GOOD_ENDINGS:
        raise PhaseError(phase, f"Slurm job {slurm_id} ended as {state}")
