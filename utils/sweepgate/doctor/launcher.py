"""Whether the launcher that a label's jobs go to is there. It is never asked to launch."""

import subprocess

from sweepgate.config.project import Project
from sweepgate.doctor.checks import Check, failed, ok
from sweepgate.inferencex.layout import launcher as infx
from sweepgate.plan.jobs import Job
from sweepgate.run.missing_launcher import missing_launcher
from sweepgate.run.recipe_launching import with_interpreter

_SECONDS = 60


def launcher_checks(project: Project, jobs: list[Job]) -> list[Check]:
    """`jobs` are those that get their own nodes. One with a script may do that without a launcher."""
    faults = []
    uses_default = False
    for job in jobs:
        launcher = project.runners.site_of(job.runner, curve=job.curve).launcher
        if launcher or not job.script:
            faults.append(missing_launcher(job, project.runners, project.root))
        uses_default |= launcher == infx.COMMAND
    checks = [failed("launcher", fault.message, fault.remedy) for fault in dict.fromkeys(faults) if fault]
    if uses_default and not checks:
        return [_loads(project)]
    return checks


def _loads(project: Project) -> Check:
    """With `--help` it imports all that it needs, and does nothing."""
    python, *arguments, _ = with_interpreter(infx.COMMAND)
    remedy = f"Install the dependencies of its pyproject.toml, and name that Python in {infx.PYTHON_VARIABLE}."
    words = [python, "-B", *arguments, "--help"]
    try:
        done = subprocess.run(words, cwd=project.root, capture_output=True, timeout=_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return failed("launcher", f"infx.launch does not load: {error}", remedy)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return failed("launcher", f"infx.launch does not load in {python}: {complaint}", remedy)
    return ok("launcher", f"infx.launch loads in {python}")
