import argparse
import shlex
from pathlib import Path
from typing import Any

from sweepgate.arguments import seconds
from sweepgate.cli.console import report
from sweepgate.cli.outcome import show_results
from sweepgate.cli.selection import plan_from
from sweepgate.cli.terminal import TerminalProgress, add_format, print_json
from sweepgate.config.project import Project
from sweepgate.findings import count
from sweepgate.plan.jobs import Job, Plan
from sweepgate.plan.selection_arguments import add_selection
from sweepgate.results.folder import new_run_path
from sweepgate.results.tables import plan_totals
from sweepgate.run.sessions import SERVER, Step, sessions
from sweepgate.run.sweep import PreflightError, RunOptions, dry_run_plan, run_plan

EXAMPLES = (
    "sweepgate run smollm2-fp32-cpu-transformers",
    "sweepgate run qwen3.5-fp4-mi355x-atom --dry-run",
    "sweepgate run qwen3.5-fp4-mi355x-atom/8k1k/tp2/c64 --output runs/one-point",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add("--output", type=Path, metavar="DIR", help="the run folder (default: a new one under runs/)")
    add("--dry-run", action="store_true", help="print each server's command and start nothing")
    add("--fresh-server", action="store_true", help="start a server for every point")
    add("--start-timeout", type=seconds, metavar="S", help="seconds to wait for a server (default: the settings')")
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    plan = plan_from(args, project)
    try:
        if args.dry_run or not plan.jobs:
            steps = dry_run_plan(project, plan)
            _show_dry_run(plan, [sessions(of_job, fresh_server=args.fresh_server) for of_job in steps], args.format)
            return 0
        options = RunOptions(fresh_server=args.fresh_server, start_timeout=args.start_timeout)
        folder = run_plan(project, plan, args.output or new_run_path(project.git.root), options, TerminalProgress())
    except PreflightError as error:
        report(error.findings)
        return 1
    return show_results(folder, args.format)


def _show_dry_run(plan: Plan, starts: list[list[list[Step]]], style: str) -> None:
    total = sum(map(len, starts))
    if style == "json":
        data = plan.as_data()
        for job, written, of_job in zip(plan.jobs, data["jobs"], starts, strict=True):
            details = {s.task.id: _details(job, s) | {"server": n} for n, group in enumerate(of_job, 1) for s in group}
            written["server-starts"] = len(of_job)
            for task in (*written["points"], *written["evals"]):
                task |= details[task["id"]]
        print_json({"server-starts": total} | data)
        return
    lines = []
    for job, of_job in zip(plan.jobs, starts, strict=True):
        for group in of_job:
            lines.append(f"# {job.curve.id}: {' '.join(s.task.id.removeprefix(f'{job.curve.id}/') for s in group)}")
            for role, launch in group[0].launches.items():
                lines += [f"## {role}"] * (role != SERVER) + launch.lines()
            lines += [] if group[0].launches else [shlex.join(_details(job, group[0])["command"])]
            lines.append("")
    print(
        "\n".join(f"    {line}".replace("\n", "\n    ").rstrip() for line in lines)
        if style == "markdown"
        else "\n".join(lines)
    )
    print(f"{count(total, 'server start')} for {plan_totals(plan)}")


def _details(job: Job, step: Step) -> dict[str, Any]:
    if not step.launches:
        return {"command": ["bash", job.script], "env": step.variables}
    roles = {role: launch.as_data() for role, launch in step.launches.items()}
    return list(roles.values())[-1] | ({"roles": roles} if SERVER not in roles else {})
