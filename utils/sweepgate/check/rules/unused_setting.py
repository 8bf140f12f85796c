"""`ep`, `dp-attn` or `spec-decoding` alters neither script, command nor environment, so the label would be untrue."""

import re
from collections.abc import Iterator
from contextlib import suppress

from sweepgate.base.findings import Finding, InputError
from sweepgate.check.subject import Subject
from sweepgate.launch.content import code_lines, files_used
from sweepgate.launch.scripts import find_script
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job

_VARIABLES = {"ep": "EP_SIZE", "dp-attn": "DP_ATTENTION", "spec-decoding": "SPEC_DECODING"}


def findings(subject: Subject) -> Iterator[Finding]:
    for job in (job for job in subject.jobs if job.script):
        for setting, without in _without_each_setting(job.curve):
            if not _has_effect(subject, job, setting, without):
                message = f"{job.id}: `{setting}` has no effect on {job.script}"
                remedy = f"Make the script act on ${_VARIABLES[setting.split()[-1]]}, or remove the setting."
                yield subject.place(job).error("unused-setting", message, remedy)


def _without_each_setting(curve: Curve) -> Iterator[tuple[str, Curve]]:
    if curve.spec_decoding != "none":
        yield "spec-decoding", curve.model_copy(update={"spec_decoding": "none"})
    staffed = {role: worker for role, worker in curve.workers.items() if worker.num_worker}
    for role, part in ({"topology": curve.topology} if curve.topology else staffed).items():
        for name, default in (("ep", 1), ("dp_attn", False)):
            if getattr(part, name) != default:
                setting = f"{role} {name.replace('_', '-')}".removeprefix("topology ")
                yield setting, curve.model_copy(update={role: part.model_copy(update={name: default})})


def _has_effect(subject: Subject, job: Job, setting: str, without: Curve) -> bool:
    project = subject.project
    if find_script(without, project.runners.gpu_word(job.runner), project.tree.paths) != job.script:
        return True
    if job.driver != "sweepgate":
        return bool(job.curve.workers) or _may_read(subject, job, _VARIABLES[setting])
    steps = [step for its_job, step in subject.steps if its_job is job]
    with suppress(InputError):  # a guard that insists on the setting counts as using it
        plain = job.model_copy(update={"curve": without})
        return not steps or any(subject.resolver.step(plain, s.task).launches != s.launches for s in reversed(steps))
    return True


def _may_read(subject: Subject, job: Job, variable: str) -> bool:
    """A self-driven script is never run, so its text must do. InferenceX's library only labels results with these."""
    files = [
        path for path in files_used(job.script or "", subject.project.tree) if not path.endswith("benchmark_lib.sh")
    ]
    code = "\n".join(
        line for path in files for _, line in code_lines(subject.read(path)) if not line.startswith("echo")
    )
    starts_the_server = re.search(r"\$\{?TP\b", code)
    return not starts_the_server or bool(re.search(rf"(\$\{{?|(\(\(|\[\[).*){variable}\b", code))
