import argparse
import json
import secrets
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from sweepgate.base.files import write_atomically, write_json
from sweepgate.base.findings import Place, annotation, usage_error
from sweepgate.cli.console import exit_code, report, say
from sweepgate.cli.outcome import show_results
from sweepgate.cli.terminal import TerminalProgress, print_table
from sweepgate.config.project import Project
from sweepgate.config.stored import from_stored, parse_json, read_stored
from sweepgate.github.admit import admit
from sweepgate.github.api import ApiError
from sweepgate.github.bots import run_bots
from sweepgate.github.decision import decide
from sweepgate.github.finish import finish, history_of
from sweepgate.github.request import Request
from sweepgate.github.shards import CANARY, shards
from sweepgate.github.workflow import Workflow, set_outputs, variable
from sweepgate.inferencex.export import export
from sweepgate.inferencex.reading import read_run
from sweepgate.plan.jobs import Plan
from sweepgate.render.plans import plan_table, plan_totals
from sweepgate.results.delivery import reconcile
from sweepgate.run.context import RunOptions
from sweepgate.run.sweep import run_plan

EXAMPLES = ("sweepgate github admit", "SWEEPGATE_JOB=KEY/8k1k/tp8 sweepgate github run --artifacts in --output out")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "step", choices=_STEPS, help="; ".join(f"{name}: {step.__doc__}" for name, step in _STEPS.items())
    )
    parser.add_argument("--artifacts", type=Path, default=Path("artifacts"), metavar="DIR", help="downloaded artifacts")
    parser.add_argument("--output", type=Path, default=Path("output"), metavar="DIR", help="files to upload")


def run(args: argparse.Namespace) -> int:
    workflow = Workflow.current()
    annotations: list[str] = []

    def step() -> int:
        try:
            return _STEPS[args.step](workflow, args, annotations)
        except ApiError as error:
            say(f"error: GitHub's API: {error}")
            return 1

    with _workflow_commands_paused():
        code = exit_code(step)
    print(*annotations, sep="\n")
    return code


@contextmanager
def _workflow_commands_paused() -> Iterator[None]:
    """Users' text and servers' logs get printed, and the runner must not obey a `::command::` in them."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        with redirect_stderr(sys.stdout):  # one stream, so that the order holds
            yield
    finally:
        print(f"\n::{token}::", flush=True)


def _request() -> Request:
    name = "SWEEPGATE_REQUEST"
    return from_stored(Request, parse_json(variable(name).encode(), name), Place(name))


def _admit(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """decide what the event asks for"""
    request = admit(workflow, Project.here().settings.github)
    say(request.model_dump_json(exclude_defaults=True) if request else "This event starts no sweep.")
    if request:
        set_outputs(request=request.model_dump_json(exclude_defaults=True), ref=request.ref)
        set_outputs(gpus=json.dumps(request.may_use_gpus))
    set_outputs(ignored=json.dumps(request is None))
    return 0


def _plan(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """check, plan, dry-run and shard"""
    request = _request()
    plan, decision = decide(Project.here(), request, workflow.pr_url(request.pr) if request.pr else None)
    matrices = shards(plan, decision.canary, request.timeout_minutes) if decision.action == "run" else {}
    write_json(args.output / "plan.json", plan.as_data())
    write_json(args.output / "decision.json", decision.as_data())
    for name, legs in matrices.items():
        write_atomically(args.output / f"shard-{name}.json", json.dumps(legs))
    names = [name for name in matrices if name != CANARY]
    set_outputs(commit=plan.commit or "", shards=json.dumps(names), canary=json.dumps(CANARY in matrices))
    set_outputs(fail_fast=json.dumps(request.mode.fail_fast))
    report(decision.findings)
    annotations += map(annotation, sorted(decision.findings, key=lambda finding: finding.severity))
    print_table(plan_table(plan))
    print(f"{plan_totals(plan)}: {decision.reason or 'starting'}")
    return int(decision.action == "refuse")


def _run(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """run the job that SWEEPGATE_JOB names, less what earlier attempts delivered"""
    name, plan = variable("SWEEPGATE_JOB"), read_stored(Plan, args.artifacts / "plan" / "plan.json")
    plan = plan.with_jobs(job for job in plan.jobs if job.id == name)
    if not plan.jobs:
        raise usage_error(f"the plan has no job `{name}`", "Run the whole workflow again.")
    download = f"gh run download {workflow.run_id} --repo {workflow.repository} --name plan"
    replay = shlex.join(["sweepgate", "run", "plan.json", name])
    say(f"To replay this job: git fetch origin {plan.commit} && {download} && {replay}")
    delivered = reconcile(plan, args.artifacts).good
    plan = plan.with_jobs(job.keeping(lambda task: task.id not in delivered) for job in plan.jobs)
    options = RunOptions(attempt=workflow.attempt)
    return show_results(run_plan(Project.here(), plan, args.output, options, TerminalProgress(), export), "table")


def _finish(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """reconcile results, and write the summary, status and comment"""
    ending = finish(workflow, Project.here(), _request(), args.artifacts, args.output)
    say(f"{ending.state}: {ending.headline}")
    return int(ending.state == "failure")


def _record(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """add the results of a push to history"""
    measured = read_run(args.artifacts)
    if any(measurement.metrics or measurement.accuracy for measurement in measured.measurements):
        history = history_of(workflow, Project.here())
        history.store.refresh()
        say(f"Stored as {history.add(measured)}")
    return 0


def _bots(workflow: Workflow, args: argparse.Namespace, annotations: list[str]) -> int:
    """keep a pull request's tags, labels and reminder up to date"""
    run_bots(workflow, Project.here())
    return 0


_STEPS = {"admit": _admit, "plan": _plan, "run": _run, "finish": _finish, "record": _record, "bots": _bots}
