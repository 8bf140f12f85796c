"""A config has no launch script, or its script sources a file that is not there."""

import os
import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding, Place
from sweepgate.check.subject import Subject
from sweepgate.launch.content import code_lines
from sweepgate.launch.scripts import missing_script
from sweepgate.plan.jobs import Job

_INCLUDE = re.compile(r"""^(?:source|\.)\s+"?(?:\$\(dirname [^)]*\)|\$\{BASH_SOURCE[^}]*%/\*\})"?/([\w./-]+)"?$""")
_ENGINE = re.compile(r"\b(sglang|vllm|atom)[. ](?:serve|launch_server|entrypoints)\b")


def findings(subject: Subject) -> Iterator[Finding]:
    project = subject.project
    for job in subject.jobs:
        if not job.script and job.driver != "launcher":
            yield missing_script(job.curve, project.runners, project.catalog.place(job.config_key, "script"))
        elif job.script and not job.curve.script and (other := _other_engine(job, subject.read(job.script))):
            message = f"{job.config_key}: the only script by its name, {job.script}, starts {other}"
            remedy = f"Add a script with `_{job.curve.framework}` in its name."
            yield project.catalog.place(job.config_key, "framework").error("missing-script", message, remedy)
    for script in dict.fromkeys(job.script for job in subject.jobs if job.script):
        for number, code in code_lines(subject.read(script)):
            if match := _INCLUDE.match(code):
                path = os.path.normpath(f"{os.path.dirname(script)}/{match[1]}")
                if path not in project.tree.paths:
                    message = f"{os.path.basename(script)} sources {path}, which is not there"
                    yield Place(script, number).error("missing-script", message, "Correct the number of `../`.")


def _other_engine(job: Job, script: bytes) -> str | None:
    """InferenceX's fallback name holds no engine, so a vLLM config can pick up an SGLang script."""
    engines = {engine for _, code in code_lines(script) for engine in _ENGINE.findall(code)}
    named = f"_{job.curve.framework}" in os.path.basename(job.script or "")
    return min(engines) if engines and not named and engines.isdisjoint(job.curve.framework.split("-")) else None
