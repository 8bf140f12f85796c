"""Which launch script a curve runs, by InferenceX's names."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from sweepgate.base.findings import Finding, Place
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.jobs import DriverName, Job, make_jobs

_SOURCES_LIBRARY = re.compile(rb"^[^#\n]*(?:\bsource|(?:^|[\s;&])\.)\s[^\n]*\bsweepgate\.sh\b", re.M)


def uses_library(script: bytes) -> bool:
    """Only such a script is ever dry-run. Any other drives its own benchmark."""
    return bool(_SOURCES_LIBRARY.search(script))


def self_driven_scripts(project: Project, jobs: Iterable[Job]) -> set[str]:
    """Those of the jobs' scripts that run their own benchmark. Such a script cannot be dry-run."""
    scripts = {job.script for job in jobs if job.script}
    return {script for script in scripts if not uses_library(project.tree.read(script) or b"")}


def launched_elsewhere(curve: Curve) -> bool:
    return "CONFIG_FILE" in curve.settings and not curve.script


def candidates(curve: Curve, gpu: str) -> list[str]:
    """The paths to try, in order."""
    if curve.script:
        return [curve.script]
    base = f"{curve.model_prefix.partition('_')[0]}_{curve.precision}_{gpu}"
    if curve.workers:
        folder = "benchmarks/multi_node/agentic" if curve.agentic else "benchmarks/multi_node"
        engines = dict.fromkeys([curve.framework, f"{curve.framework.removesuffix('-disagg')}-disagg"])
        return [f"{folder}/{base}_{engine}.sh" for engine in engines]
    mtp = "_mtp" if curve.spec_decoding == "mtp" else ""
    names = [f"{base}_{curve.framework}{mtp}.sh"]
    if curve.framework not in ("atom", "trt"):  # a name without an engine belongs to SGLang or vLLM
        names.append(f"{base}{mtp}.sh")
    folders = ["agentic/"] if curve.agentic else ["", "fixed_seq_len/"]
    return [f"benchmarks/single_node/{folder}{name}" for name in names for folder in folders]


def find_script(curve: Curve, gpu: str, paths: Collection[str]) -> str | None:
    if launched_elsewhere(curve):
        return None
    usual = candidates(curve, gpu)
    found = next((path for path in usual if path in paths), None)
    if found or curve.script or any(path.startswith("benchmarks/single_node/") for path in paths):
        return found
    # Until February 2026 all scripts lay in one folder, some with their launcher in the name.
    flat = (f"benchmarks/{path.rpartition('/')[2][:-3]}{end}.sh" for path in usual for end in ("", "_slurm", "_docker"))
    return next((path for path in flat if path in paths), None)


def missing_script(curve: Curve, runners: Runners, place: Place) -> Finding:
    path = candidates(curve, runners.gpu_word(curve.runner))[0]
    remedy = "Add it, or name another in the config's `script` field."
    return place.error("missing-script", f"{curve.config_key}: there is no launch script {path}", remedy)


def jobs_in(project: Project, throughput: list[Slice], evals: Sequence[Slice] = ()) -> list[Job]:
    """The slices as jobs, each with the script that the project has for it."""

    @cache
    def driver(script: str | None) -> DriverName:
        return "script" if script and not uses_library(project.tree.read(script) or b"") else "sweepgate"

    def launch(curve: Curve) -> tuple[str | None, DriverName]:
        script = find_script(curve, project.runners.gpu_word(curve.runner), project.tree.paths)
        return script, "launcher" if launched_elsewhere(curve) else driver(script)

    return make_jobs(throughput, list(evals), launch)


def short_script_name(job: Job) -> str:
    """The job's script as a table shows it."""
    if not job.script:
        return "(missing)"
    return job.script.removeprefix("benchmarks/")
