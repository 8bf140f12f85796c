"""What a run of a plan would start, as lines of shell or as JSON."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from sweepgate.base.findings import count
from sweepgate.launch.placement import SERVER
from sweepgate.launch.replay import Replay
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job, Plan
from sweepgate.render.costs import outlook_text
from sweepgate.render.plans import plan_totals
from sweepgate.results.costs import Outlook
from sweepgate.run.drivers import driver_of
from sweepgate.run.reuse import Choice


@dataclass(frozen=True)
class JobStarts:
    """A job's steps, with a list for each start of a server."""

    job: Job
    starts: list[list[Step]]
    # Those that need no server, because an earlier result stands in for them.
    reused: list[Step] = field(default_factory=list)
    # By task id. Empty without `--reuse`.
    choices: dict[str, Choice] = field(default_factory=dict)


def dry_run_text(plan: Plan, jobs: list[JobStarts], outlook: Outlook | None = None, *, markdown: bool) -> str:
    lines = []
    for of_job in jobs:
        if of_job.reused:
            lines += [_choice_line(step, of_job.choices[step.task.id]) for step in of_job.reused]
            lines.append("")
        for steps in of_job.starts:
            heading, *launch = _start_lines(of_job.job, steps)
            lines.append(heading)
            if of_job.choices:
                lines += [_choice_line(step, of_job.choices[step.task.id]) for step in steps]
            lines += launch
            lines.append("")
    if markdown:
        lines = [_as_code(line) for line in lines]
    commands = "\n".join(lines)
    text = f"{commands}\n{count(_total_starts(jobs), 'server start')} for {plan_totals(plan)}"
    return f"{text}\n\n{outlook_text(outlook)}" if outlook else text


def dry_run_data(plan: Plan, jobs: list[JobStarts], outlook: Outlook | None = None) -> dict[str, Any]:
    """The stored form of the plan, in which each task also has its command and the number of its server."""
    data = plan.as_data()
    for of_job, job_data in zip(jobs, data["jobs"], strict=True):
        job_data["server-starts"] = len(of_job.starts)
        task_data = {task["id"]: task for task in job_data["points"] + job_data["evals"]}
        for step in of_job.reused:
            task_data[step.task.id] |= _task_data(of_job, step)
        for number, steps in enumerate(of_job.starts, start=1):
            for step in steps:
                task_data[step.task.id] |= _task_data(of_job, step) | {"server": number}
    if outlook:
        data["gpu-hours"] = {"saved": outlook.saved_gpu_hours, "expected": outlook.rest.gpu_hours}
    return {"server-starts": _total_starts(jobs)} | data


def _task_data(of_job: JobStarts, step: Step) -> dict[str, Any]:
    data = _step_data(of_job.job, step)
    data["reuse-key"] = step.reuse_key.value if step.reuse_key else None
    if step.variant:
        data["recipe"] = step.variant
    if step.unapplied:
        data["not-applied"] = [finding.message for finding in step.unapplied]
    if step.refusal:
        data["skipped"] = step.refusal
    if replay := _replay_of(step):
        data["replay"] = {"traces": replay.traces.name, "duration": replay.duration}

    choice = of_job.choices.get(step.task.id)
    if choice and choice.reused:
        data["reused-from"] = choice.reused.provenance.reused_from
    elif choice:
        data["measured-because"] = choice.why_measured
    return data


def _choice_line(step: Step, choice: Choice) -> str:
    if not choice.reused:
        return _one_line(f"# {step.task.id} is measured, because {choice.why_measured}")
    line = f"# {step.task.id} is reused from {choice.reused.provenance.reused_from}"
    if choice.reused.failure:
        line += f", and fails today's gate: {choice.reused.failure.message}"
    return _one_line(line)


def _total_starts(jobs: list[JobStarts]) -> int:
    return sum(len(of_job.starts) for of_job in jobs)


def _start_lines(job: Job, steps: list[Step]) -> list[str]:
    """A heading that names the steps, and then the server that they share."""
    curve_id = job.curve.id
    names = [step.task.id.removeprefix(f"{curve_id}/") for step in steps]
    lines = [f"# {curve_id}: {' '.join(names)}"]

    if job.driver_reason:
        lines.append(f"# not measured by sweepgate, because {_one_line(job.driver_reason)}")
    for variant in dict.fromkeys(step.variant for step in steps if step.variant):
        lines.append(f"# from {variant}")
    for finding in dict.fromkeys(finding for step in steps for finding in step.unapplied):
        lines.append(f"# {_one_line(finding.message.removeprefix(f'{job.config_key}: '))}")
    for step in steps:
        if step.refusal:
            lines.append(f"# {step.task.id} will be skipped: {step.refusal}")
        if replay := _replay_of(step):
            lines.append(f"# replays {_one_line(replay.traces.name)} for {replay.duration:,} s")

    launches = steps[0].launches
    if steps[0].launcher:
        lines += [f"export {name}={shlex.quote(value)}" for name, value in steps[0].variables.items()]
    if not launches:
        lines.append(shlex.join(_unrecorded_command(job, steps[0])))
    for role, launch in launches.items():
        if role != SERVER:
            lines.append(f"## {role}")
        lines += launch.lines()
    return lines


def _replay_of(step: Step) -> Replay | None:
    if step.client and isinstance(step.client.load, Replay) and not step.task.is_eval:
        return step.client.load
    return None


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _as_code(line: str) -> str:
    """Indent a line into a Markdown code block. A quoted argument in it may span several lines."""
    indented = "    " + line.replace("\n", "\n    ")
    return indented.rstrip()


def _step_data(job: Job, step: Step) -> dict[str, Any]:
    """The launch that takes the requests, and for a multi-node job those of all its roles too."""
    if not step.launches:
        return {"command": _unrecorded_command(job, step), "env": step.variables}
    roles = {role: launch.as_data() for role, launch in step.launches.items()}
    front = list(roles.values())[-1]
    if SERVER in roles:
        return front | {"client": list(step.recordings[SERVER].client)}
    return front | {"roles": roles}


def _unrecorded_command(job: Job, step: Step) -> list[str]:
    if step.launcher and step.launcher.command:
        return list(step.launcher.command)
    if job.script:
        return ["bash", job.script]
    return [driver_of(job).script_label(job)]
