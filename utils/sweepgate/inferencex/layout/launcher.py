"""InferenceX's own launcher, `python -m infx.launch`: what its workflows give it, and what it leaves behind."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

COMMAND = ("python", "-m", "infx.launch", "run")
MAIN_FILES = ("infx/launch/__main__.py", "infx/launch.py")
# It clones this for each job, so the folder has to be a git repository.
SUBMODULE = "utils/srt-slurm"
# Where InferenceX's workflows keep the interpreter that has the launcher's dependencies.
PYTHON_VARIABLE = "INFERENCEX_LAUNCH_PYTHON"

# What those workflows set for every job.
WORKFLOW_VARIABLES = {
    "THINKING_MODE": "thinking_on",
    "EVAL_FRAMEWORK": "lm-eval",
    "EVAL_SUITE": "",
    "SALLOC_TIME_LIMIT": "480",
    "ENROOT_IMPORT_TIME_LIMIT": "120",
    "MODEL_DOWNLOAD_LOCK_TIMEOUT": "21600",
    "INFMAX_CONTAINER_WORKSPACE": "/workspace",
    "GPU_MONITOR_INTERVAL": "1",
    "GPU_METRICS_CSV": "gpu_metrics.csv",
    "KEEP_LOGS": "0",
}
_SETTINGS_SCRIPT = "benchmarks/runtime_settings.sh"
_MULTI_NODE_SETTINGS_SCRIPT = "benchmarks/multi_node/runtime_settings.sh"

# The launcher, its clients and their scripts, and what it lays under and around a recipe.
_CODE = re.compile(
    r"infx/(?!tests/).*(?<!\.md)"
    r"|benchmarks/(single_node/|multi_node/)?[^/]+\.sh"
    r"|benchmarks/multi_node/srt-slurm-recipes/configs/.*"
    r"|configs/srt-recipes/.*"
    r"|runners/srt-slurm/.*"
)
_LONGEST_RESULT_STEM = 120
_HASH_DIGITS = 20

# Its clones of srt-slurm, with their downloads. It copies the logs out of them.
CLONES = ("srt-slurm-*/", "srt-single.*/checkout/")
# Each holds the answer of `srtctl apply`.
SUBMISSIONS = "srt-*submission.json"
POWER_SAMPLES = "LOGS/power/samples.csv"
_POWER_MANIFEST = "LOGS/power/manifest.json"


def is_named_by(command: Sequence[str]) -> bool:
    return any("infx.launch" in word for word in command)


def is_its_code(path: str) -> bool:
    """Whether a file of the project can bear on what it measures, whichever the recipe is."""
    return bool(_CODE.fullmatch(path))


def settings_scripts(*, is_multi_node: bool) -> list[str]:
    """What the workflows source before they start it."""
    if is_multi_node:
        return [_SETTINGS_SCRIPT, _MULTI_NODE_SETTINGS_SCRIPT]
    return [_SETTINGS_SCRIPT]


def result_stem(name: str) -> str:
    """A RESULT_FILENAME that leaves room for what the launcher appends to it."""
    if len(name) <= _LONGEST_RESULT_STEM:
        return name
    mark = hashlib.sha256(name.encode()).hexdigest()[:_HASH_DIGITS]
    return f"{name[: _LONGEST_RESULT_STEM - _HASH_DIGITS - 1]}-{mark}"


def submitted_jobs(workspace: Path) -> set[str]:
    """The ids of the Slurm jobs that it has submitted from this folder. A file may be cut short, so it is searched."""
    ids = set()
    for path in workspace.glob(SUBMISSIONS):
        ids.update(re.findall(r'"slurm_job_id":\s*"?(\d+)', path.read_text(errors="replace")))
    return ids


def gpus_of_workers(files: Path) -> set[tuple[str, str]] | None:
    """The host and number of each sampled GPU that a worker had, or None if srt-slurm's manifest does not tell."""
    try:
        devices = json.loads((files / _POWER_MANIFEST).read_bytes())["expected_devices"]
        return {(str(device["hostname"]), str(device["gpu_index"])) for device in devices} or None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def stated_energy(result: Mapping[str, Any]) -> tuple[float, float] | None:
    """The joules and mean watts of all GPUs, if the launcher has written them into a result as valid."""
    if result.get("power_valid") != 1:
        return None
    joules = result.get("total_gpu_energy_j")
    watts = result.get("avg_total_gpu_power_w")
    if not isinstance(joules, int | float) or not isinstance(watts, int | float):
        return None
    if not (0 < joules < math.inf and 0 < watts < math.inf):
        return None
    return joules, watts
