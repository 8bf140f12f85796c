"""Which launch script a curve runs, by InferenceX's names, and which driver that script needs."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from sweepgate.base.findings import Finding, Place
from sweepgate.config.master import Scenario
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners
from sweepgate.config.tree import Tree
from sweepgate.launch.launchers import takes_recipe, takes_single_node
from sweepgate.launch.reach.names import files_named
from sweepgate.launch.reach.walk import files_reached
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.jobs import DriverName, Job, make_jobs

# Outside a comment: `source "${BASH_SOURCE%/*}/../sweepgate.sh"`, or `. ../sweepgate.sh`.
_SOURCES_LIBRARY = re.compile(rb"^[^#\n]*(?:\bsource|(?:^|[\s;&])\.)\s[^\n]*\bsweepgate\.sh\b", re.M)
# What follows a `source` or a `.` that starts a command.
_SOURCED = re.compile(rb"^(?:[^#\n]*(?:[;&|{]|\bthen))?[ \t]*(?:source|\.)[ \t]+([^\n]+)", re.M)
# At the start of a line that goes on from no other.
_CALLS_SERVE = re.compile(rb"(?<!\\\n)^[ \t]*serve[ \t]+[^(\s]", re.M)

# Where the scripts of each scenario lie, in the order in which they are looked for.
_SINGLE_NODE_FOLDERS: dict[Scenario, tuple[str, ...]] = {
    "fixed-seq-len": ("benchmarks/single_node", "benchmarks/single_node/fixed_seq_len"),
    "agentic-coding": ("benchmarks/single_node/agentic",),
}
_MULTI_NODE_FOLDERS: dict[Scenario, str] = {
    "fixed-seq-len": "benchmarks/multi_node",
    "agentic-coding": "benchmarks/multi_node/agentic",
}
# A name without an engine belongs to SGLang or vLLM, and never to these.
_ALWAYS_IN_THE_NAME = ("atom", "trt")
_CALLS_OF_A_HOSTED_SCRIPT = (b"wait_for_", b"run_benchmark_serving")


def uses_library(script: bytes) -> bool:
    """Whether a script sources `sweepgate.sh`. Any other brings its own benchmark."""
    return bool(_SOURCES_LIBRARY.search(script))


def reaches_library(script: str, tree: Tree) -> bool:
    """Whether a script sources `sweepgate.sh`, itself or through the files that it sources."""
    found = [script]
    for path in found:
        text = tree.read_once(path)
        if uses_library(text):
            return True
        for argument in _SOURCED.findall(text):
            found += sorted(files_named(argument.decode(errors="replace"), path, tree).difference(found))
    # The library's path may come from a variable. Following all that a script names is slow, and seldom needed.
    if not _CALLS_SERVE.search(tree.read_once(script)):
        return False
    return any(path.endswith("/sweepgate.sh") for path in files_reached(script, tree))


def self_driven_scripts(project: Project, jobs: Iterable[Job]) -> set[str]:
    """Those of the jobs' scripts that bring their own benchmark, whether or not they can be hosted."""
    scripts = {job.script for job in jobs if job.script}
    return {script for script in scripts if _is_self_driven(project, script)}


def one_point_scripts(project: Project, jobs: Iterable[Job]) -> set[str]:
    """Those that will start a server for each point. Any other may be hosted, though only a dry run can tell."""
    scripts = set()
    for script in self_driven_scripts(project, jobs):
        text = project.tree.read(script) or b""
        if not all(call in text for call in _CALLS_OF_A_HOSTED_SCRIPT):
            scripts.add(script)
    return scripts


def _is_self_driven(project: Project, script: str) -> bool:
    return not reaches_library(script, project.tree)


def needs_launcher(curve: Curve) -> bool:
    """A CONFIG_FILE is the recipe of an outside tool, which the site's launcher starts in place of a script."""
    return "CONFIG_FILE" in curve.settings and not curve.script


def candidates(curve: Curve, gpu: str) -> list[str]:
    """The paths at which the curve's script may be, in the order in which they are tried."""
    if curve.script:
        return [curve.script]
    model = curve.model_prefix.partition("_")[0]
    base = f"{model}_{curve.precision}_{gpu}"
    if curve.workers:
        return _multi_node_candidates(curve, base)
    return _single_node_candidates(curve, base)


def _multi_node_candidates(curve: Curve, base: str) -> list[str]:
    folder = _MULTI_NODE_FOLDERS[curve.workload.scenario]
    paths = [f"{folder}/{base}_{curve.framework}.sh"]
    if not curve.framework.endswith("-disagg"):
        paths.append(f"{folder}/{base}_{curve.framework}-disagg.sh")
    return paths


def _single_node_candidates(curve: Curve, base: str) -> list[str]:
    usual_suffix = "_mtp" if curve.spec_decoding == "mtp" else ""
    suffix = curve.script_suffix or usual_suffix
    names = [f"{base}_{curve.framework}{suffix}.sh"]
    if curve.framework not in _ALWAYS_IN_THE_NAME:
        names.append(f"{base}{suffix}.sh")
    paths = []
    for name in names:
        for folder in _SINGLE_NODE_FOLDERS[curve.workload.scenario]:
            paths.append(f"{folder}/{name}")
    return paths


def find_script(curve: Curve, gpu: str, paths: Collection[str]) -> str | None:
    """The curve's script among the repository's `paths`. None if it is missing, or the curve needs none."""
    if needs_launcher(curve) or curve.has_recipe:
        return None
    usual_paths = candidates(curve, gpu)
    for path in usual_paths:
        if path in paths:
            return path
    if curve.script or not _has_flat_layout(paths):
        return None
    for path in _flat_candidates(usual_paths):
        if path in paths:
            return path
    return None


def _has_flat_layout(paths: Collection[str]) -> bool:
    """Until February 2026, InferenceX kept all scripts directly in `benchmarks/`."""
    return not any(path.startswith("benchmarks/single_node/") for path in paths)


def _flat_candidates(usual_paths: list[str]) -> list[str]:
    """In the flat layout, some scripts have the way they are launched in their name."""
    paths = []
    for usual_path in usual_paths:
        stem = usual_path.rpartition("/")[2].removesuffix(".sh")
        for suffix in ("", "_slurm", "_docker"):
            paths.append(f"benchmarks/{stem}{suffix}.sh")
    return paths


def missing_script(curve: Curve, runners: Runners, place: Place) -> Finding:
    gpu = runners.gpu_word(curve.runner)
    path = candidates(curve, gpu)[0]
    message = f"{curve.config_key}: there is no launch script {path}"
    remedy = "Add it, or name another in the config's `script` field."
    return place.error("missing-script", message, remedy)


def short_script_name(job: Job) -> str:
    """The job's script as a table shows it."""
    if not job.script:
        return "(missing)"
    return job.script.removeprefix("benchmarks/")


def jobs_in(project: Project, throughput: list[Slice], evals: Sequence[Slice] = ()) -> list[Job]:
    """The slices as jobs, each with the script that the project has for it and the driver that runs it."""

    @cache  # many curves share a script
    def is_self_driven(script: str) -> bool:
        return _is_self_driven(project, script)

    def script_and_driver(curve: Curve) -> tuple[str | None, DriverName]:
        if needs_launcher(curve):
            return None, "launcher"
        if curve.has_recipe and takes_recipe(curve, project.runners.site_of(curve.runner, curve=curve)):
            return None, "launcher"
        if curve.has_recipe:
            return None, "recipe"
        gpu = project.runners.gpu_word(curve.runner)
        script = find_script(curve, gpu, project.tree.paths)
        # A converted script only starts a server, so under a launcher nobody would measure it.
        is_converted = script and not is_self_driven(script)
        if not is_converted and takes_single_node(curve, project.runners.site_of(curve.runner, curve=curve)):
            return script, "launcher"
        if script and is_self_driven(script):
            return script, "script"
        return script, "sweepgate"

    return make_jobs(throughput, list(evals), script_and_driver)
