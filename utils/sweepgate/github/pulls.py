"""A pull request, and what sweepgate does to one: statuses, comments and cancelling its sweeps."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from sweepgate.base import limits
from sweepgate.github.api import ApiError
from sweepgate.github.workflow import Workflow

State = Literal["success", "pending", "failure"]
SWEEP_WORKFLOW = "sweep.yml"


@dataclass(frozen=True)
class PullRequest:
    number: int
    title: str
    head: str
    base_branch: str
    labels: frozenset[str]
    draft: bool
    open: bool
    # Written by someone without write access. GitHub gives its runs a read-only token.
    foreign: bool
    # When its repository was last pushed to, by GitHub's clock.
    pushed_at: str | None

    @classmethod
    def of(cls, data: Any, repository: str) -> "PullRequest":
        source = data["head"].get("repo") or {}
        return cls(
            number=int(data["number"]),
            title=data.get("title", ""),
            head=data["head"]["sha"],
            base_branch=data["base"]["ref"],
            labels=frozenset(label["name"] for label in data.get("labels", ())),
            draft=bool(data.get("draft")),
            open=data.get("state", "open") == "open",
            foreign=source.get("full_name") != repository or data.get("user", {}).get("login") == "dependabot[bot]",
            pushed_at=source.get("pushed_at"),
        )

    @classmethod
    def fetch(cls, workflow: Workflow, number: int) -> "PullRequest":
        return cls.of(workflow.api.get(f"/pulls/{number}"), workflow.repository)


def reporting_run(workflow: Workflow, commit: str, context: str) -> int | None:
    """The run that last set this status: 0 if the status links to none, None if it was never set."""
    latest = next((s for s in workflow.api.pages(f"/commits/{commit}/statuses") if s["context"] == context), None)
    link = re.search(r"/actions/runs/(\d+)", latest.get("target_url") or "") if latest else None
    return None if latest is None else int(link[1]) if link else 0


def set_status(
    workflow: Workflow, commit: str, context: str, state: State, description: str, *, link: bool = True
) -> None:
    """A cancelled run may end after the one that replaced it, and must not have the last word."""
    if (reporting_run(workflow, commit, context) or 0) <= workflow.run_id:
        # The API refuses more than 140 characters, and any beyond the basic plane.
        text = "".join(character for character in description if ord(character) < 0x10000)[:140]
        status = {"state": state, "context": context, "description": text}
        workflow.api.write("POST", f"/statuses/{commit}", status | ({"target_url": workflow.run_url()} if link else {}))


def reply(workflow: Workflow, number: int, markdown: str) -> None:
    body = markdown[: limits.COMMENT_CHARACTERS]
    workflow.api.write("POST", f"/issues/{number}/comments", {"body": body}, repeatable=False)


def keep_comment(workflow: Workflow, number: int, name: str, markdown: str, *, create: bool = True) -> None:
    """Keep one comment of this name up to date. Anyone can paste the marker, so its author must be a bot."""
    body = f"<!-- sweepgate:{name} run {workflow.run_id} -->\n{markdown}"[: limits.COMMENT_CHARACTERS]
    for comment in workflow.api.pages(f"/issues/{number}/comments"):
        marker = re.match(rf"<!-- sweepgate:{name} run (\d+) -->\n", comment.get("body") or "")
        if marker and (comment.get("user") or {}).get("type") == "Bot":
            if int(marker[1]) <= workflow.run_id and comment["body"][marker.end() :] != markdown:
                workflow.api.write("PATCH", f"/issues/comments/{comment['id']}", {"body": body})
            return
    if create:
        reply(workflow, number, body)


def cancel_sweeps(workflow: Workflow, number: int, *, sparing: str | None = None) -> list[int]:
    """Cancel the pull request's older, unfinished runs, known by their `run-name`, but not those of `sparing`."""
    route = f"/actions/workflows/{SWEEP_WORKFLOW}/runs?status="
    runs = {
        run["id"]: run
        for status in ("queued", "in_progress")
        for run in workflow.api.pages(route + status, "workflow_runs")
    }
    cancelled = []
    for run_id, run in runs.items():
        if (
            run_id < workflow.run_id
            and run["display_title"] == f"Sweep of PR {number}"
            and not (sparing and run.get("head_sha") == sparing)
        ):
            try:
                workflow.api.write("POST", f"/actions/runs/{run_id}/cancel")
            except ApiError as error:
                if "HTTP 409" not in str(error):  # it ended meanwhile
                    raise
            else:
                cancelled.append(run_id)
    return cancelled
