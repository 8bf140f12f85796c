"""`sweepgate github STEP`: the steps that the workflows call. Their interface is public; see docs/github.md."""

import argparse
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from pathlib import Path

from sweepgate.base.findings import Finding, annotation, count
from sweepgate.cli.console import exit_code, report, say
from sweepgate.cli.doctor_steps import list_labels, try_label
from sweepgate.cli.outcome import show_results
from sweepgate.cli.terminal import TerminalProgress, print_table
from sweepgate.config.project import Project
from sweepgate.github.admit import admit, set_admit_outputs
from sweepgate.github.announcing import announce_start
from sweepgate.github.api import ApiError
from sweepgate.github.bots import run_bots
from sweepgate.github.cost_text import cost_before
from sweepgate.github.finish import finish
from sweepgate.github.gathering import gather
from sweepgate.github.measuring import (
    measure_pairs,
    measure_undelivered,
    paired_replay_command,
    plan_of_job,
    replay_command,
)
from sweepgate.github.pairing import Pairing, read_pairing
from sweepgate.github.planning import plan_sweep
from sweepgate.github.record import record
from sweepgate.github.request import Request
from sweepgate.github.workflow import Workflow, variable
from sweepgate.inferencex.reading import read_folder
from sweepgate.plan.jobs import Plan
from sweepgate.render.plans import plan_table, plan_totals

EXAMPLES = (
    "sweepgate github admit",
    "SWEEPGATE_JOB=KEY/8k1k/tp8 sweepgate github run --artifacts in --output out",
)


@dataclass
class _Context:
    """What a step works with."""

    workflow: Workflow
    artifacts: Path
    output: Path
    # A step adds the findings that GitHub is to show at their lines. They are printed once it has ended.
    annotations: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class _Step:
    # Returns the exit code.
    function: Callable[[_Context], int]
    help: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = [f"{name}: {step.help}" for name, step in _STEPS.items()]
    parser.add_argument("step", choices=_STEPS, help="; ".join(steps))
    parser.add_argument("--artifacts", type=Path, default=Path("artifacts"), metavar="DIR", help="downloaded artifacts")
    parser.add_argument("--output", type=Path, default=Path("output"), metavar="DIR", help="files to upload")


def run(args: argparse.Namespace) -> int:
    step = _STEPS[args.step]
    context = _Context(Workflow.current(), args.artifacts, args.output)
    with _workflow_commands_paused():
        # Errors are printed in here, because they too can quote users' text.
        code = exit_code(lambda: _run_step(step, context))

    errors_first = sorted(context.annotations, key=lambda finding: finding.severity != "error")
    print("\n".join(annotation(finding) for finding in errors_first))
    return code


def _run_step(step: _Step, context: _Context) -> int:
    try:
        return step.function(context)
    except ApiError as error:
        say(f"error: GitHub's API: {error}")
        return 1


@contextmanager
def _workflow_commands_paused() -> Iterator[None]:
    """Users' text and servers' logs get printed, and the runner must not obey a `::command::` in them."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        # With one stream, no line can reach the runner before the pause or after its end.
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"\n::{token}::", flush=True)


def _admit(context: _Context) -> int:
    policy = Project.here().settings.github
    request = admit(context.workflow, policy)
    if request:
        say(request.as_json())
    else:
        say("This event starts no sweep.")
    set_admit_outputs(request)
    return 0


def _gather(context: _Context) -> int:
    request = Request.from_environment()
    max_age_days = Project.here().settings.reuse.max_age_days
    gathered = gather(context.workflow, request, max_age_days, context.artifacts)
    report(gathered.warnings)
    say(f"Found {count(len(gathered.results), 'result')} of earlier sweeps.")
    return 0


def _plan(context: _Context) -> int:
    request = Request.from_environment()
    planned = plan_sweep(context.workflow, Project.here(), request, context.artifacts, context.output)
    decision = planned.decision

    report(decision.findings)
    context.annotations.extend(decision.findings)
    print_table(plan_table(planned.plan))
    for sentence in cost_before(planned):
        print(sentence)
    print(f"{plan_totals(planned.plan)}: {decision.reason or 'starting'}")
    return 1 if decision.action == "refuse" else 0


def _announce(context: _Context) -> int:
    announce_start(context.workflow, Request.from_environment(), context.artifacts)
    return 0


def _run(context: _Context) -> int:
    job_id = variable("SWEEPGATE_JOB")
    plan = plan_of_job(context.artifacts, job_id)
    pairing = read_pairing(context.artifacts / "plan")
    if pairing:
        return _run_pairs(context, plan, pairing)
    say(f"To replay this job: {replay_command(context.workflow, plan, job_id)}")

    folder = measure_undelivered(
        context.workflow,
        Project.here(),
        plan,
        artifacts=context.artifacts,
        output=context.output,
        progress=TerminalProgress(),
    )
    return show_results(folder, "table", unfold=True)


def _run_pairs(context: _Context, plan: Plan, pairing: Pairing) -> int:
    say(f"To replay this job: {paired_replay_command(plan, pairing)}")
    folders = measure_pairs(
        context.workflow,
        Project.here(),
        plan,
        pairing,
        artifacts=context.artifacts,
        output=context.output,
        progress=TerminalProgress(),
    )
    codes = [show_results(folder, "table", unfold=True) for folder in folders]
    return max(codes, default=0)


def _finish(context: _Context) -> int:
    project = Project.here()
    request = Request.from_environment()
    ending = finish(context.workflow, project, request, context.artifacts, context.output)
    say(f"{ending.state}: {ending.description}")
    return 1 if ending.state == "failure" else 0


def _record(context: _Context) -> int:
    measured = read_folder(context.artifacts)
    name = record(context.workflow, Project.here(), measured)
    if name:
        say(f"Stored as {name}")
    return 0


def _bots(context: _Context) -> int:
    warnings = run_bots(context.workflow, Project.here())
    report(warnings)
    context.annotations.extend(warnings)
    return 0


_STEPS = {
    "admit": _Step(_admit, "decide what the event asks for"),
    "gather": _Step(_gather, "fetch the results of earlier sweeps that may be reused"),
    "plan": _Step(_plan, "check, plan, dry-run, choose what to reuse, and shard"),
    "announce": _Step(_announce, "comment the estimated cost of a sweep that starts"),
    "run": _Step(_run, "run the job that SWEEPGATE_JOB names, less what is reused or already delivered"),
    "finish": _Step(_finish, "reconcile results, and write the summary, status and comment"),
    "record": _Step(_record, "add the results of a push or a schedule to history"),
    "bots": _Step(_bots, "cancel outdated sweeps, and keep a pull request's tags, labels and reminder up to date"),
    "labels": _Step(lambda _: list_labels(), "list the labels on which the doctor is to run"),
    "doctor": _Step(lambda _: try_label(), "try what the jobs of SWEEPGATE_LABEL will need"),
}
