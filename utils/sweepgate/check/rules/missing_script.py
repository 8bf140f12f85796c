"""A config has no launch script, or its script sources a file that is not there."""

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from sweepgate.base.findings import Finding, Place
from sweepgate.check.subject import Subject
from sweepgate.launch.content import code_lines
from sweepgate.launch.scripts import missing_script
from sweepgate.plan.jobs import Job
from sweepgate.run.drivers import driver_of

_RULE = "missing-script"

# A line that sources a file by its path from the script's own folder.
_INCLUDE = re.compile(
    r"""
    ^ (?: source | \. ) \s+ "?
    (?: \$\(dirname[ ][^)]*\)         # source "$(dirname "$0")/../lib.sh"
      | \$\{BASH_SOURCE[^}]*%/\*\}    # source "${BASH_SOURCE%/*}/../lib.sh"
    )
    "? / (?P<path> [\w./-]+ ) "? $
    """,
    re.VERBOSE,
)
# The start of a server: `vllm serve`, `sglang.launch_server` or `atom.entrypoints.openai_server`.
_ENGINE = re.compile(r"\b(sglang|vllm|atom)[. ](?:serve|launch_server|entrypoints)\b")


def findings(subject: Subject) -> Iterator[Finding]:
    scripts = []
    for job in subject.jobs:
        fault = _script_fault(subject, job)
        if fault:
            yield fault
        if job.script and job.script not in scripts:
            scripts.append(job.script)

    for script in scripts:
        yield from missing_includes(script, subject.read(script), subject.project.tree.paths)


def _script_fault(subject: Subject, job: Job) -> Finding | None:
    project = subject.project
    if not job.script:
        place = project.catalog.place(job.config_key, "script")
        fault = missing_script(job.curve, project.runners, place)
        if driver_of(job).needs_script:
            return fault
        # InferenceX's launchers run a single-node script by this name. A fork's own may know of another.
        return None if job.curve.workers or job.curve.has_recipe else fault.as_warning()

    # A script that the config names itself is the one that its author wants.
    if job.curve.script:
        return None

    framework = job.curve.framework
    engine = other_engine(framework, job.script, subject.read(job.script))
    if not engine:
        return None
    message = f"{job.config_key}: the only script by its name, {job.script}, starts {engine}"
    remedy = f"Add a script with `_{framework}` in its name."
    return project.catalog.place(job.config_key, "framework").error(_RULE, message, remedy)


@lru_cache(maxsize=1024)  # many curves share a script
def other_engine(framework: str, script: str, source: bytes) -> str | None:
    """The engine that a script starts in place of the config's framework, if it does.

    InferenceX's fallback name for a script holds no engine, so a vLLM config can pick up an SGLang script.
    """
    if f"_{framework}" in os.path.basename(script):
        return None

    started: set[str] = set()
    for _, code in code_lines(source):
        started.update(_ENGINE.findall(code))

    # A framework's name can hold more than its engine, as `dynamo-sglang` does.
    if not started or started.intersection(framework.split("-")):
        return None
    return min(started)


def missing_includes(script: str, source: bytes, paths: Collection[str]) -> Iterator[Finding]:
    """A finding for each line of a script that sources a file which is not among the repository's `paths`."""
    folder, name = os.path.split(script)
    for number, code in code_lines(source):
        include = _INCLUDE.match(code)
        if not include:
            continue
        path = os.path.normpath(f"{folder}/{include['path']}")
        if path not in paths:
            message = f"{name} sources {path}, which is not there"
            yield Place(script, number).error(_RULE, message, "Correct the number of `../`.")
