"""`/sweep SELECTION`, `/ci run`, `/ci retry` and `/ci cancel`."""

import re
from typing import Any
from urllib.parse import quote

from sweepgate.base.findings import InputError
from sweepgate.config.policy import Policy
from sweepgate.github.api import ApiError
from sweepgate.github.pulls import PullRequest, cancel_sweeps, reply, reporting_run
from sweepgate.github.request import Request, request_for_pull
from sweepgate.github.selection_text import parse_selection
from sweepgate.github.workflow import Workflow
from sweepgate.render.tables import plain

_USAGE = "the commands are /sweep SELECTION, /ci run [COMMIT], /ci retry and /ci cancel"


class _RefusedError(Exception):
    pass


def obey_comment(workflow: Workflow, policy: Policy) -> Request | None:
    event = workflow.event
    comment, number = event["comment"], int(event["issue"]["number"])
    command = re.match(r"(/sweep|/ci)(?:[ \t]+([^\r\n]*))?(?:[\r\n]|$)", (comment.get("body") or "").strip())
    if not command or event.get("action") != "created" or not event["issue"].get("pull_request"):
        return None
    if comment["user"].get("type") == "Bot":
        return None
    try:
        _authorise(workflow, comment["user"]["login"])
        pull = PullRequest.fetch(workflow, number)
        request, answer = _obey(workflow, policy, pull, command[1], (command[2] or "").strip())
    except (_RefusedError, ApiError) as error:
        request, answer = None, f"Not started: {plain(error)}."
    reply(workflow, number, answer)
    return request


def _authorise(workflow: Workflow, login: str) -> None:
    try:
        access = workflow.api.get(f"/collaborators/{quote(login, safe='')}/permission")
    except ApiError as error:
        raise _RefusedError(f"GitHub did not confirm your permission ({error})") from None
    if not isinstance(access, dict) or access.get("permission") not in ("admin", "write"):
        raise _RefusedError("this command needs write access to the repository")


def _obey(workflow: Workflow, policy: Policy, pull: PullRequest, name: str, rest: str) -> tuple[Request | None, str]:
    if (name, rest) == ("/ci", "cancel"):
        links = [f"[run {run}]({workflow.run_url(run)})" for run in cancel_sweeps(workflow, pull.number)]
        return None, f"Cancelled {', '.join(links)}." if links else "No sweep is running."
    if not pull.open or pull.draft:
        raise _RefusedError("drafts and closed pull requests do not run")
    if (name, rest) == ("/ci", "retry"):
        return None, _retry(workflow, policy, pull)
    request = request_for_pull(pull, policy, approved=True)
    run = re.fullmatch(r"run(?:\s+([0-9a-f]{7,40}))?", rest) if name == "/ci" else None
    if not run and not (name == "/sweep" and rest):
        raise _RefusedError(_USAGE)
    if not run:
        try:
            parse_selection(rest)
        except InputError as error:
            raise _RefusedError(error.findings[0].message[:500]) from None
        request = request.model_copy(update={"selection": rest, "suites": (), "refusal": None})
    _require_same_head(pull, workflow.event["comment"], run[1] if run else None)
    return request, f"Started [a sweep]({workflow.run_url()}) of {pull.head}. A new push needs a new command."


def _require_same_head(pull: PullRequest, comment: Any, named: str | None) -> None:
    """The head is read some time after the comment. It must still be the commit that was approved."""
    if named and not pull.head.startswith(named):
        raise _RefusedError(f"the head is now {pull.head[:12]}, not {named}")
    # Commit dates can be forged and short ids can be made to collide, so only GitHub's clock or a whole id will do.
    if pull.foreign and named != pull.head and not (pull.pushed_at and pull.pushed_at < comment["created_at"]):
        raise _RefusedError(f"the fork was pushed to after your comment; review {pull.head[:12]} and comment again")


def _retry(workflow: Workflow, policy: Policy, pull: PullRequest) -> str:
    """The status of the head commit links to its run, so an approval never carries over to another commit."""
    run_ids = [
        run for name in (policy.status, policy.partial_status) if (run := reporting_run(workflow, pull.head, name))
    ]
    if not run_ids:
        raise _RefusedError(f"{pull.head[:12]} has not been swept; comment /ci run")
    for run_id in run_ids:
        run = workflow.api.get(f"/actions/runs/{run_id}")
        if run["status"] == "completed" and run["conclusion"] != "success":
            workflow.api.write("POST", f"/actions/runs/{run_id}/rerun-failed-jobs", repeatable=False)
            return f"Retrying what is missing from [the sweep]({workflow.run_url(run_id)}) of {pull.head}."
    raise _RefusedError("the last sweep is still running, or has nothing missing")
