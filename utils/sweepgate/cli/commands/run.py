import argparse
import shlex
from pathlib import Path
from typing import Any

from sweepgate.base.arguments import positive
from sweepgate.base.findings import count
from sweepgate.cli.outcome import show_results
from sweepgate.cli.running import add_run_options, options_from
from sweepgate.cli.selection import plan_from
from sweepgate.cli.terminal import TerminalProgress, add_format, print_json
from sweepgate.config.project import Project
from sweepgate.inferencex.export import export
from sweepgate.launch.placement import SERVER
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job, Plan
from sweepgate.render.plans import plan_totals
from sweepgate.results.folder import RunFolder, latest_run_path, new_run_path
from sweepgate.run.preflight import dry_run_plan
from sweepgate.run.sessions import sessions
from sweepgate.run.sweep import run_plan
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.selection import Selection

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
    add("--resume", action="store_true", help="keep the finished points of --output, or of the latest run")
    add("--parallel", type=positive, default=1, metavar="N", help="jobs to keep in Slurm's queue (default: 1)")
    add_run_options(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    project = Project.here()
    output = args.output or (latest_run_path(project.git.root) if args.resume else None)
    plan = _stored_plan(args, output) or plan_from(args, project)
    if args.dry_run or not plan.jobs:
        steps = zip(plan.jobs, dry_run_plan(project, plan, args.backend), strict=True)
        _show_dry_run(plan, [sessions(*pair, fresh_server=args.fresh_server) for pair in steps], args.format)
        return 0
    options = options_from(args, resume=args.resume, parallel=args.parallel)
    folder = run_plan(project, plan, output or new_run_path(project.git.root), options, TerminalProgress(), export)
    return show_results(folder, args.format)


def _stored_plan(args: argparse.Namespace, output: Path | None) -> Plan | None:
    """`--resume` with no selection continues what the folder had planned."""
    resuming = args.resume and output and RunFolder(output).is_run() and selection_from(args) == Selection()
    return RunFolder(output).plan() if resuming and output else None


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
        return {"command": ["bash", job.script] if job.script else ["(the runner's launcher)"], "env": step.variables}
    roles = {role: launch.as_data() for role, launch in step.launches.items()}
    return list(roles.values())[-1] | ({"roles": roles} if SERVER not in roles else {})
