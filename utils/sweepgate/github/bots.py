"""The step `bots`: the upkeep of a pull request that needs a write token, which a fork's own runs lack.

The pull request's files are read as data and never run.
"""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from sweepgate.base.findings import Finding
from sweepgate.config.project import Project
from sweepgate.github.announcing import announce_waiting_fork
from sweepgate.github.cancelling import cancel_sweeps
from sweepgate.github.expired_jobs import retry_expired_jobs
from sweepgate.github.outdated_sweeps import OutdatedSweeps
from sweepgate.github.paths import changed_files
from sweepgate.github.pulls import PullRequest, keep_comment, reporting_run, set_status
from sweepgate.github.reminder import recipe_reminder
from sweepgate.github.request import labels_that_affect_sweeps
from sweepgate.github.tags import apply_tags, tags_for
from sweepgate.github.touched import engine_words, touched_configs
from sweepgate.github.workflow import Workflow

OPT_OUT_LABEL = "no-auto-title"


def run_bots(workflow: Workflow, project: Project) -> list[Finding]:
    """Cancel outdated sweeps, mark a fork's commit as waiting, and update tags and the reminder. Returns warnings.

    `project` is the default branch, so a pull request cannot change the policy or the owners.
    """
    if workflow.event_name == "workflow_run":
        return _follow_run(workflow, project)
    return _follow_pull_event(workflow, project)


def _follow_run(workflow: Workflow, project: Project) -> list[Finding]:
    """A run of sweep.yml was requested or has ended. A fork's run is known only by what GitHub records of it."""
    run = workflow.event["workflow_run"]
    if workflow.event["action"] == "completed":
        retry_expired_jobs(workflow, run)
    if run["event"] != "pull_request":
        return []

    # The bots act in that run's place. A sweep that began after it is then neither cancelled nor kept from commenting.
    workflow = replace(workflow, run_id=run["id"])
    warnings = []
    for pull in _pulls_of_run(workflow, run):
        cancel_sweeps(workflow, pull.number, only=OutdatedSweeps(workflow, project.settings.github, pull).includes)
        if pull.open and pull.needs_approval:
            _mark_as_waiting(workflow, project, pull)
        if pull.open and not pull.draft:
            warnings += _update_tags_and_reminder(workflow, project, pull)
    return warnings


def _pulls_of_run(workflow: Workflow, run: Any) -> list[PullRequest]:
    """GitHub does not list them for a fork's run, so they are found by its repository and branch."""
    if not run.get("head_repository"):
        return []
    source = run["head_repository"]["full_name"]
    owner, _, _ = source.partition("/")
    query = urlencode({"head": f"{owner}:{run['head_branch']}", "state": "all"})

    pulls = []
    for data in workflow.api.pages(f"/pulls?{query}"):
        pull = PullRequest.from_json(data, workflow.repository)
        # A branch may have had many pull requests before.
        if pull.source == source and (pull.open or pull.head == run["head_sha"]):
            pulls.append(pull)
    return pulls


def _follow_pull_event(workflow: Workflow, project: Project) -> list[Finding]:
    """For older workflows, which start on `pull_request_target`."""
    event = workflow.event
    policy = project.settings.github
    action = event.get("action")
    label = event["label"]["name"] if action in ("labeled", "unlabeled") else None
    # A label that changes the sweep also changes the estimate for a fork.
    if label and label != OPT_OUT_LABEL and label not in labels_that_affect_sweeps(policy):
        return []

    number = int(event["pull_request"]["number"])
    pull = PullRequest.fetch(workflow, number)
    if action == "synchronize":
        # The new commit's own sweep cannot always do this: a fork's has a read-only token, and a pull request with
        # conflicts gets no run at all.
        cancel_sweeps(workflow, pull.number, only=lambda run: run.get("head_sha") != pull.head)
    if pull.needs_approval:
        _mark_as_waiting(workflow, project, pull)
    if pull.open and not pull.draft and label in (None, OPT_OUT_LABEL):
        return _update_tags_and_reminder(workflow, project, pull)
    return []


def _mark_as_waiting(workflow: Workflow, project: Project, pull: PullRequest) -> None:
    """Say what the head commit waits for and what that would cost, unless a sweep has reported on it.

    The status links to no run, so that `/ci retry` does not take this run for a sweep.
    """
    status = project.settings.github.status_for(pull.other_base)
    last_to_report = reporting_run(workflow, pull.head, status)
    if last_to_report is None:
        set_status(workflow, pull.head, status, "pending", "A maintainer must comment /ci run", link=False)
    if not last_to_report and pull.open and not pull.draft:
        _fetch_head(workflow, project, pull)
        announce_waiting_fork(workflow, project, pull)


def _update_tags_and_reminder(workflow: Workflow, project: Project, pull: PullRequest) -> list[Finding]:
    policy = project.settings.github
    head = _fetch_head(workflow, project, pull)
    base = head.fork_point(f"origin/{pull.base_branch}")
    configs = touched_configs(base, head)

    warnings = []
    if OPT_OUT_LABEL not in pull.labels:
        tags = tags_for(policy, changed_files(base.tree, head.tree), engine_words(configs), head.tree.folder)
        warnings = apply_tags(workflow, policy, pull, tags)

    reminder = recipe_reminder(policy, configs, project.tree)
    if reminder:
        keep_comment(workflow, pull.number, "reminder", reminder)
    return warnings


def _fetch_head(workflow: Workflow, project: Project, pull: PullRequest) -> Project:
    """The project at the pull request's head, read from git objects without a checkout."""
    if not project.git.find_commit(pull.head):
        git = workflow.with_token(project.git)
        git.run("fetch", "--quiet", "--no-tags", "origin", f"refs/pull/{pull.number}/head")
    return project.at(pull.head)
