"""The first job of a sweep: does this event ask for one, and may it?"""

from contextlib import suppress

from sweepgate.base.findings import usage_error
from sweepgate.config.policy import Policy
from sweepgate.github.api import ApiError
from sweepgate.github.comment_commands import obey_comment
from sweepgate.github.pulls import PullRequest, cancel_sweeps, set_status
from sweepgate.github.request import Request, request_for_pull, steering_labels, suites_for
from sweepgate.github.workflow import Workflow, variable


def admit(workflow: Workflow, policy: Policy) -> Request | None:
    """None means that nothing starts, nothing is cancelled and no status changes."""
    handlers = {"pull_request": _pull, "push": _push, "workflow_dispatch": _dispatch, "issue_comment": obey_comment}
    if workflow.event_name not in handlers:
        raise usage_error(f"sweeps do not start on `{workflow.event_name}`", f"Use {', '.join(handlers)}.")
    request = handlers[workflow.event_name](workflow, policy)
    if request and request.pr and request.can_report and not request.selection:
        set_status(workflow, request.ref, policy.status, "pending", "Planning and measuring")
        with suppress(ApiError):  # an older sweep that goes on costs less than this one not starting
            cancel_sweeps(workflow, request.pr)
    return request


def _pull(workflow: Workflow, policy: Policy) -> Request | None:
    event = workflow.event
    pull = PullRequest.of(event["pull_request"], workflow.repository)
    unrelated = event.get("action") in ("labeled", "unlabeled") and event["label"]["name"] not in steering_labels(
        policy
    )
    unrelated |= event.get("action") == "edited" and "base" not in event.get("changes", {})
    return None if unrelated or not pull.open else request_for_pull(pull, policy)


def _push(workflow: Workflow, policy: Policy) -> Request | None:
    event = workflow.event
    if event.get("deleted"):
        return None
    return Request(
        ref=event["after"],
        # A branch's first push has nothing to be compared with.
        base_ref=event["before"] if event["before"].strip("0") else event["after"],
        can_report=True,
        suites=suites_for(policy, frozenset()),
        mode=policy.default_mode,
        allow_rewrite=True,  # it has been merged; refusing now would only leave it unmeasured
        timeout_minutes=policy.timeout_minutes,
    )


def _dispatch(workflow: Workflow, policy: Policy) -> Request:
    inputs = {name: str(value or "").strip() for name, value in (workflow.event.get("inputs") or {}).items()}
    selections = [text for name in ("selection", "generate-cli-command") if (text := inputs.get(name))]
    return Request(
        ref=inputs.get("ref") or variable("GITHUB_SHA"),
        selection=selections[0] if selections else None,
        refusal="give a selection or a generate-cli-command, not both" if len(selections) > 1 else None,
        mode=policy.default_mode,
        explicit=True,
        dry_run=inputs.get("dry-run", "").lower() == "true",
        timeout_minutes=policy.timeout_minutes,
    )
