"""The step of a recipe that goes to a launcher, with the variables of InferenceX's workflows for recipes."""

import json
from dataclasses import replace

from sweepgate.base.files import digest
from sweepgate.inferencex.layout import launcher as infx
from sweepgate.launch.recipes import require_sound_variant
from sweepgate.launch.steps import LauncherCall, Resolver, Step
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job


def with_launcher_call(resolver: Resolver, job: Job, step: Step) -> Step:
    """`step` has the variables that any script would get. Raises InputError for a recipe that would be refused."""
    curve = job.curve
    site = resolver.site(job)
    conc = step.task.conc
    listing = curve.listing_at(conc)
    variant = require_sound_variant(resolver.recipes, job, step.task, site)

    variables = {name: resolver.host.get(name, value) for name, value in infx.WORKFLOW_VARIABLES.items()}
    variables |= {"POWER": "0", "CPU_POWER": "0", "REQUIRE_POWER": "0"}
    variables["SRT_RECIPE"] = listing.srt_recipe or ""
    if curve.workers:
        variables["EVAL_SRT_RECIPE"] = listing.eval_srt_recipe or ""
        variables |= _worker_variables(curve)
        variables["NODE_COUNT"] = str(resolver.recipes.node_count(curve, conc))
    variables |= step.variables

    variables["RESULT_FILENAME"] = infx.result_stem(variables["RESULT_FILENAME"])
    if node := resolver.runners.node_in_cluster(job.runner, resolver.host.get("RUNNER_NAME")):
        variables["RUNNER_NAME"] = node
    if curve.workers and not variables["EVAL_CONC"]:
        variables["EVAL_CONC"] = max(variables["CONC_LIST"].split(), key=int)

    inputs = digest(
        [
            resolver.launcher_code,
            resolver.runners.clusters_of(job.runner),
            resolver.recipes.meaning(curve, conc, is_eval=step.task.is_eval),
            [variables[name] for name in infx.WORKFLOW_VARIABLES],
        ]
    )
    call = LauncherCall(site.launcher, inputs)
    fingerprint = digest([step.fingerprint, inputs])
    return replace(step, variables=variables, launcher=call, variant=variant, fingerprint=fingerprint)


def _worker_variables(curve: Curve) -> dict[str, str]:
    variables = {"PREFILL_DWDP_SIZE": str(curve.workers["prefill"].dwdp_size or 1)}
    for role, worker in curve.workers.items():
        # By these the launcher knows which variables a cluster's `env` must not replace.
        variables[f"{role.upper()}_ADDITIONAL_SETTINGS"] = json.dumps(worker.additional_settings or [])
    return variables
