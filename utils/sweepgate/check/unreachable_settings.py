"""The part of the rule `unused-setting` that needs no dry run: settings that nothing is there to act on."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import Parallelism
from sweepgate.launch.content import code_lines
from sweepgate.launch.placement import SERVER
from sweepgate.launch.reach.names import variables_read
from sweepgate.launch.scripts import reaches_library
from sweepgate.launch.steps import Step
from sweepgate.launch.variables import TABLE_VARIABLE
from sweepgate.plan.jobs import Job

_RULE = "unused-setting"
_SETS_TABLE = re.compile(rf"\b{TABLE_VARIABLE}=")
_READS_TABLE = re.compile(rf"\b{TABLE_VARIABLE}\b(?!=)")
# The fields of `accuracy` that describe a server of the eval's own.
_EVAL_SERVER_FIELDS = frozenset({"tp", "spec_decoding", "conc", *Parallelism.model_fields})


def unreachable_settings(subject: Subject) -> Iterator[Finding]:
    catalog = subject.project.catalog
    for key in catalog.configs:
        yield from _eval_server_fields(catalog, key)

    code_by_script: dict[str, str] = {}
    for job in subject.jobs:
        yield from _overridden_worker_settings(subject, job)
        yield from _needless_driver(subject, job)
        if not job.script:
            continue
        variables = job.curve.settings | job.curve.variables
        if not (job.curve.own or TABLE_VARIABLE in variables or TABLE_VARIABLE.encode() in subject.read(job.script)):
            continue  # following every script's files would take a tenth of the whole check
        if job.script not in code_by_script:
            code_by_script[job.script] = _all_code(subject, job.script)
        code = code_by_script[job.script]
        yield from _unread_table(subject, job, job.script, code)
        yield from _unread_own_fields(subject, job, code)

    for job, step in subject.recipe_steps:
        if job.curve.own:
            yield from _own_fields_unread_by_recipe(subject, job, step)


def _all_code(subject: Subject, script: str) -> str:
    """The lines of a script and of the files that it uses, without comments and without lines that only print."""
    return "\n".join(_code_in(subject.read(path)) for path in subject.files_reached(script))


@lru_cache(maxsize=512)  # every script uses the library
def _code_in(source: bytes) -> str:
    lines = []
    for _, code in code_lines(source):
        only_prints = code.startswith("echo") and ">" not in code and "|" not in code
        if not only_prints:
            lines.append(code)
    return "\n".join(lines)


def _eval_server_fields(catalog: Catalog, key: str) -> Iterator[Finding]:
    config = catalog.configs[key]
    if not config.accuracy or not any(config.workload_items()):
        return
    for name in sorted(config.accuracy.model_fields_set & _EVAL_SERVER_FIELDS):
        field = name.replace("_", "-")
        message = f"{key}: `accuracy.{field}` has no effect, because the eval runs on a point of the workloads"
        yield catalog.place(key, "accuracy", field).warning(_RULE, message, "Remove it.")


def _overridden_worker_settings(subject: Subject, job: Job) -> Iterator[Finding]:
    """All of a job's variables form one environment, so of two values for one name only the last is seen."""
    winners = job.curve.settings | job.curve.variables
    for role, worker in job.curve.workers.items():
        for setting in worker.additional_settings or ():
            name, _, value = setting.partition("=")
            if winners[name] != value:
                message = f"{job.id}: `{setting}` of {role} has no effect, because `{name}={winners[name]}` replaces it"
                yield subject.place(job).warning(_RULE, message, "Keep one, or give them different names.")


def _needless_driver(subject: Subject, job: Job) -> Iterator[Finding]:
    catalog = subject.project.catalog
    if "driver" not in catalog.configs[job.config_key].model_fields_set:
        return
    if job.script and reaches_library(job.script, subject.project.tree):
        message = f"{job.config_key}: `driver` has no effect on {job.script}, which sources sweepgate.sh"
        remedy = "Remove it: such a script has no client of its own."
        yield catalog.place(job.config_key, "driver").error(_RULE, message, remedy)


def _unread_table(subject: Subject, job: Job, script: str, code: str) -> Iterator[Finding]:
    """Only the library's `serve` acts on the table. Without it, aiter's stock tables would be measured."""
    variables = job.curve.settings | job.curve.variables
    is_set_by_script = TABLE_VARIABLE in code and _SETS_TABLE.search(code)  # the plain search is far quicker
    if not variables.get(TABLE_VARIABLE) and not is_set_by_script:
        return
    if reaches_library(script, subject.project.tree) or _READS_TABLE.search(code):
        return
    reason = "neither sources sweepgate.sh nor reads it"
    message = f"{job.config_key}: {TABLE_VARIABLE} has no effect on {script}, which {reason}"
    remedy = "Convert the script, set aiter's own AITER_CONFIG_* variable in its place, or remove it."
    catalog = subject.project.catalog
    is_in_config = TABLE_VARIABLE in (catalog.configs[job.config_key].env or ())
    place = catalog.place(job.config_key, "env", TABLE_VARIABLE) if is_in_config else subject.place(job)
    yield place.error(_RULE, message, remedy)


def _unread_own_fields(subject: Subject, job: Job, code: str) -> Iterator[Finding]:
    """Only a warning, because the engine inherits the variable and may read it itself."""
    for own in job.curve.own or ():
        if not re.search(rf"\b({own.variable}|{own.job_variable})\b", code):
            message = f"{job.id}: {job.script} never reads ${own.job_variable}, which holds `{own.name}`"
            yield subject.place(job).warning(_RULE, message, "Make the script act on it, or remove the field.")


def _own_fields_unread_by_recipe(subject: Subject, job: Job, step: Step) -> Iterator[Finding]:
    """A field acts by choosing a variant, or through a file that the variant names, such as its set-up script."""
    assert step.binding
    read = set(step.binding.recipe.block("benchmark").block("env"))
    for path in step.recordings[SERVER].uses:
        read |= variables_read(subject.read(path))
    for own in job.curve.own or ():
        if own.variable not in read:
            message = f"{job.id}: its recipe does not act on `{own.name}`"
            remedy = f"Give each value a variant, with {own.variable} in its `benchmark.env`, or remove the field."
            yield subject.place(job).warning(_RULE, message, remedy)
