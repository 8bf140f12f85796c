"""Plans a request, finds the change's faults, and decides whether GPUs are used."""

from dataclasses import dataclass, field, replace
from typing import Literal

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError, Place
from sweepgate.check.engine import check
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.github.gathering import Gathered
from sweepgate.github.paths import changed_files, matching_paths
from sweepgate.github.planned_reuse import PlannedReuse, plan_reuse
from sweepgate.github.request import COMMENT_TO_SWEEP, EVALS_ONLY_LABEL, Request
from sweepgate.github.selection_text import parse_selection
from sweepgate.github.shards import with_canary
from sweepgate.plan.jobs import Job, Plan, Point, merge_jobs
from sweepgate.render.costs import gpu_hours_text
from sweepgate.results.costs import Cost, expected_cost
from sweepgate.results.history import History
from sweepgate.run.preflight import ResolvedJob, dry_run_plan, with_script_seconds
from sweepgate.run.unused_image import unused_images
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection

# In the head commit's message.
SKIP_MARK = "[skip-sweep]"


class Decision(Model):
    """What becomes of a plan. It is stored as `decision.json`, beside the plan, for the step `finish`."""

    version: int = 1
    # run: the jobs start that have something left to measure. skip: no result is needed. wait: no job may start yet.
    # refuse: the change has a fault.
    action: Literal["run", "skip", "wait", "refuse"]
    reason: str = ""
    # The id of the job that must succeed before the others start.
    canary: str | None = None
    # Some points of the changelog's new entries are not in the plan.
    partial: bool = False
    findings: tuple[Finding, ...] = ()
    # Of what is not reused. Only a plan that runs or waits has one.
    cost: Cost | None = None
    # That is why it waits.
    over_budget: bool = False


@dataclass(frozen=True)
class Planned:
    """If the decision is `run`, the plan holds all that the sweep must deliver. Otherwise it is only shown."""

    plan: Plan
    decision: Decision
    reuse: PlannedReuse = field(default_factory=PlannedReuse)


def decide(project: Project, request: Request, pr_link: str | None, gathered: Gathered) -> Planned:
    """Plan the request at the commit that is checked out.

    A fault of the change is not raised: it becomes the decision `refuse`, so that the step `finish` can report it.
    """
    planner = _Planner(project, request, commit=project.git.commit("HEAD"))
    try:
        plan, decision = _plan_and_decide(planner)
        planned = Planned(plan, decision)
        if decision.action in ("run", "wait") and plan.jobs:
            planned = _with_reuse_and_cost(planner, plan, decision, gathered)
    except InputError as error:
        planner.findings.extend(error.findings)
        reason = "the schedule's selection cannot run" if request.scheduled else "the change has errors"
        planned = Planned(planner.empty_plan(), Decision(action="refuse", reason=reason))

    # Several selections may warn of the same thing.
    unique_findings = tuple(dict.fromkeys(planner.findings))
    plan = planned.plan.model_copy(update={"pr_link": pr_link})
    decision = planned.decision.model_copy(update={"findings": unique_findings})
    return Planned(plan, decision, planned.reuse)


def plan_by_reading(project: Project, request: Request) -> Planned:
    """What the request would measure and cost without reuse. Nothing of its commit is executed. Raises InputError."""
    planner = _Planner(project, request, commit=request.ref, may_execute=False)
    entries = planner.plan_new_entries()
    plan = entries.with_jobs(merge_jobs(planner.requested_jobs(entries)))
    return Planned(plan, Decision(action="wait", cost=expected_cost(plan, History.of(project))))


@dataclass
class _Planner:
    """Checks one commit and plans selections at it, and collects the findings of all that."""

    project: Project
    request: Request
    commit: str
    # Whether planning may dry-run scripts, to say how their commands changed.
    may_execute: bool = True
    findings: list[Finding] = field(default_factory=list)
    # By the job's id and tasks, since a script may start another server for other points.
    _dry_runs: dict[tuple[str, tuple[Point, ...]], ResolvedJob] = field(default_factory=dict)

    def dry_run(self, plan: Plan) -> list[ResolvedJob]:
        new = plan.with_jobs(job for job in plan.jobs if (job.id, job.tasks) not in self._dry_runs)
        if new.jobs:
            for job, resolved in zip(new.jobs, dry_run_plan(self.project, new), strict=True):
                self._dry_runs[job.id, job.tasks] = resolved
        return [self._dry_runs[job.id, job.tasks] for job in plan.jobs]

    def empty_plan(self) -> Plan:
        return Plan(commit=self.commit, jobs=())

    def check_change(self, base_ref: str) -> None:
        """Run `sweepgate check` on the change. An error stops a pull request."""
        head = self.project.at(self.commit)
        base = head.fork_point(base_ref)
        findings = check(head, base, pr=self.request.pr, allow_rewrite=self.request.allow_rewrite)
        if not self.request.pr:
            # What has been merged is measured in spite of its faults, if it can be.
            findings = [finding.as_warning() for finding in findings]

        if any(finding.severity == "error" for finding in findings):
            raise InputError(*findings)
        self.findings.extend(findings)

    def plan(self, selection: Selection) -> Plan:
        at_commit = replace(
            selection,
            base_ref=self.request.base_ref,
            head_ref=self.commit,
            allow_rewrite=self.request.allow_rewrite,
        )
        plan, warnings = make_plan(self.project, at_commit, commands=self.may_execute)
        self.findings.extend(warnings)
        return plan

    def plan_new_entries(self) -> Plan:
        """The changelog's new entries, as the labels modify them."""
        if self.request.selection and not self.request.base_ref:
            # A dispatched selection belongs to no change.
            return self.empty_plan()

        selection = Selection(
            trim_conc=self.request.mode.trim_conc,
            evals_only=self.request.evals_only,
            all_evals=self.request.all_evals,
        )
        return self.plan(selection)

    def requested_jobs(self, entries: Plan) -> list[Job]:
        """The jobs of the selection or else of the new entries, and those of the suites. They may overlap."""
        jobs: list[Job] = []
        if self.request.selection:
            selected = self.plan(parse_selection(self.request.selection))
            jobs.extend(selected.jobs)
        elif self.request.sweep_entries:
            jobs.extend(entries.jobs)

        head = self.project.at(self.commit).tree
        changed = []
        if entries.base_commit:
            changed = changed_files(self.project.at(entries.base_commit).tree, head)
        for suite in self.request.suites:
            if not suite.paths or matching_paths(suite.paths, changed, head.folder):
                suite_plan = self.plan(parse_selection(suite.select))
                jobs.extend(suite_plan.jobs)
        return jobs


def _plan_and_decide(planner: _Planner) -> tuple[Plan, Decision]:
    request = planner.request
    if request.refusal:
        raise InputError(COMMAND_LINE.error("request", request.refusal))
    if request.no_base_reason:
        remedy = "Dispatch the workflow with a selection to measure what has changed."
        planner.findings.append(COMMAND_LINE.warning("request", request.no_base_reason, remedy))
    if request.base_ref:
        planner.check_change(request.base_ref)

    entries = planner.plan_new_entries()
    jobs = planner.requested_jobs(entries)
    requested = entries.with_jobs(merge_jobs(jobs))
    # New entries that nobody has asked to measure yet are dry-run too, so that their faults show early.
    everything = entries.with_jobs(merge_jobs([*jobs, *entries.jobs]))
    _require_images_run(planner, everything)
    resolved = planner.dry_run(everything)
    return _choose_action(planner, with_script_seconds(requested, resolved), everything)


def _require_images_run(planner: _Planner, plan: Plan) -> None:
    findings = unused_images(plan, planner.project.at(planner.commit))
    if any(finding.severity == "error" for finding in findings):
        raise InputError(*findings)
    planner.findings.extend(findings)


def _choose_action(planner: _Planner, requested: Plan, everything: Plan) -> tuple[Plan, Decision]:
    """`requested` is what the request asks to measure. `everything` has all the new entries' points as well."""
    request = planner.request
    if request.evals_only and not everything.jobs:
        # The label must not pass off entries that have only throughput points as having nothing to measure.
        without_labels = planner.plan(Selection())
        if without_labels.jobs:
            reason = f"the new entries have no evals; remove the label {EVALS_ONLY_LABEL}"
            return requested, Decision(action="wait", reason=reason)

    selects_nothing = request.selection and not requested.jobs
    if selects_nothing and request.scheduled:
        message = f"the schedule's selection matches nothing: {request.selection}"
        raise InputError(Place(planner.project.settings_file).error("schedule", message, "Mend or remove it."))
    if selects_nothing or not everything.jobs:
        return requested, Decision(action="skip", reason="nothing to measure")
    if request.dry_run:
        return requested, Decision(action="skip", reason="dry run")
    if request.hold:
        return everything, Decision(action="wait", reason=request.hold)

    commit_message = planner.project.git.message(planner.commit)
    if SKIP_MARK in commit_message and not request.explicit:
        return everything, Decision(action="skip", reason=f"skipped by {SKIP_MARK}")
    if not requested.jobs:
        return everything, Decision(action="wait", reason=request.how_to_sweep)

    partial = len(requested.tasks) < len(everything.tasks)
    return requested, Decision(action="run", partial=partial)


def _with_reuse_and_cost(planner: _Planner, plan: Plan, decision: Decision, gathered: Gathered) -> Planned:
    """Take what can be reused, choose the canary among the rest, and hold a sweep that is over the budget."""
    request = planner.request
    resolved = planner.dry_run(plan)
    reuse = PlannedReuse()
    # A scheduled rerun is there to be one more sample. Its results get no keys, so they stand in for nothing.
    if not request.scheduled:
        reuse = plan_reuse(planner.project, plan, resolved, gathered.results if request.reuse else ())
    planner.findings.extend(gathered.warnings)

    # The resolved jobs know whether their script starts a server for each point.
    to_measure = reuse.left_of(plan.with_jobs(job for job, _ in resolved))
    cost = expected_cost(to_measure, History.of(planner.project))
    decision = decision.model_copy(update={"cost": cost})
    if decision.action == "wait":
        return Planned(plan, decision, reuse)

    budget = request.budget_gpu_hours
    if budget is not None and cost.gpu_hours > budget:
        excess = f"an estimated {gpu_hours_text(cost.gpu_hours)} is over the budget of {budget:g}"
        reason = f"{excess}; a maintainer must {COMMENT_TO_SWEEP}"
        return Planned(plan, Decision(action="wait", reason=reason, cost=cost, over_budget=True), reuse)

    if request.mode.canary:
        plan, canary = with_canary(plan, reuse.left_of(plan))
        decision = decision.model_copy(update={"canary": canary})
    return Planned(plan, decision, reuse)
