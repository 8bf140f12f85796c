"""The step `plan`: decides on the request, and leaves the later jobs what they need as files and outputs."""

import json
from dataclasses import asdict
from pathlib import Path

from sweepgate.base.files import write_atomically, write_json
from sweepgate.base.findings import InputError
from sweepgate.config.places import from_repository_root
from sweepgate.config.project import Project
from sweepgate.github.decision import Decision, Planned, decide
from sweepgate.github.gathering import read_gathered
from sweepgate.github.pairing import Pairing, plan_pairs, save_pairing
from sweepgate.github.planned_reuse import PlannedReuse, save_planned_reuse
from sweepgate.github.queue_time import long_queues
from sweepgate.github.request import Request
from sweepgate.github.shards import CANARY_SHARD, MatrixJob, split_into_shards
from sweepgate.github.timeouts import timeouts_of
from sweepgate.github.workflow import Workflow, set_flag_output, set_output
from sweepgate.plan.jobs import Plan


def plan_sweep(workflow: Workflow, project: Project, request: Request, artifacts: Path, output: Path) -> Planned:
    """Fill `output`, which becomes the artifact `plan`, and set the step's outputs.

    `artifacts` holds what the step `gather` has fetched, if the workflow has that step.
    """
    pairing = None
    reuse = PlannedReuse()
    if request.confirmation:
        plan, decision, pairing = plan_pairs(project, request.confirmation, request.base_ref)
        if pairing:
            save_pairing(project.git, plan, pairing, output)
    else:
        pr_link = workflow.pr_url(request.pr) if request.pr else None
        planned = decide(project, request, pr_link, read_gathered(artifacts))
        plan, decision, reuse = planned.plan, planned.decision, planned.reuse

    shards: dict[str, list[MatrixJob]] = {}
    if decision.action == "run":
        decision, shards = _with_timeouts(project, reuse.left_of(plan), decision, request, pairing)

    findings = from_repository_root(decision.findings, project.tree)
    decision = decision.model_copy(update={"findings": tuple(findings)})

    write_json(output / "plan.json", plan.as_data())
    write_json(output / "decision.json", decision.as_data())
    save_planned_reuse(reuse, output)
    for name, jobs in shards.items():
        # On one line, because sweep-shard.yml copies the file into an output.
        matrix = json.dumps([asdict(job) for job in jobs])
        write_atomically(output / f"shard-{name}.json", matrix)

    numbered_shards = [name for name in shards if name != CANARY_SHARD]
    set_output("commit", plan.commit or "")
    set_output("shards", json.dumps(numbered_shards))
    set_flag_output("canary", CANARY_SHARD in shards)
    set_flag_output("fail-fast", request.mode.fail_fast)
    return Planned(plan, decision, reuse)


def _with_timeouts(
    project: Project, plan: Plan, decision: Decision, request: Request, pairing: Pairing | None
) -> tuple[Decision, dict[str, list[MatrixJob]]]:
    """The shards of a plan that is to run. The decision becomes `refuse` if a job cannot be done in its time."""
    try:
        timeouts, warnings = timeouts_of(project, plan, request.timeout_minutes, pairing)
    except InputError as error:
        findings = (*decision.findings, *error.findings)
        return Decision(action="refuse", reason="a job cannot fit in its time limit", findings=findings), {}
    warnings += long_queues(project, plan, pairing)
    decision = decision.model_copy(update={"findings": (*decision.findings, *warnings)})
    return decision, split_into_shards(plan, decision.canary, timeouts)
