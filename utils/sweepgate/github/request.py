"""What an event asks for. Decided by the default branch's code and policy, then handed to the other jobs."""

from sweepgate.config.model import Model
from sweepgate.config.policy import Mode, Policy, Suite
from sweepgate.github.pulls import PullRequest

EVALS_ONLY, ALL_EVALS, ALLOW_REWRITE = "evals-only", "all-evals", "allow-rewrite"
SKIP_MARK = "[skip-sweep]"


class Request(Model):
    version: int = 1
    # A commit, except that a dispatch may name any ref.
    ref: str
    base_ref: str | None = None
    pr: int | None = None
    # Whether this run's token can write a status and a comment.
    can_report: bool = False
    # In place of the changelog's new entries.
    selection: str | None = None
    # Whether the changelog's new entries are measured, or only planned.
    sweep_entries: bool = True
    # Those that a label asked for have no `paths`.
    suites: tuple[Suite, ...] = ()
    mode: Mode = Mode()
    evals_only: bool = False
    all_evals: bool = False
    allow_rewrite: bool = False
    # Someone asked for this very run, so the commit message cannot skip it.
    explicit: bool = False
    dry_run: bool = False
    # Why no GPU job may start, if none may.
    hold: str | None = None
    refusal: str | None = None
    # What to say of entries that are only planned.
    how_to_sweep: str = ""
    timeout_minutes: int = 500

    @property
    def may_use_gpus(self) -> bool:
        return not (self.hold or self.dry_run or self.refusal)


def steering_labels(policy: Policy) -> set[str]:
    of_suites = {label for suite in policy.suites.values() for label in suite.labels}
    return {*policy.sweep_labels, *of_suites, EVALS_ONLY, ALL_EVALS, ALLOW_REWRITE}


def suites_for(policy: Policy, labels: frozenset[str]) -> tuple[Suite, ...]:
    asked = [Suite(select=suite.select) for suite in policy.suites.values() if labels.intersection(suite.labels)]
    return (*asked, *(suite for suite in policy.suites.values() if suite.paths))


def request_for_pull(pull: PullRequest, policy: Policy, *, approved: bool = False) -> Request:
    chosen = sorted(pull.labels.intersection(policy.sweep_labels))
    hold = None
    if pull.foreign and not approved:
        hold = "a maintainer must comment /ci run for this commit"
    elif pull.draft:
        hold = "drafts do not run"
    label = next(iter(policy.sweep_labels), None)
    return Request(
        ref=pull.head,
        base_ref=f"origin/{pull.base_branch}",
        pr=pull.number,
        can_report=approved or not pull.foreign,
        sweep_entries=approved or bool(chosen),
        suites=suites_for(policy, pull.labels),
        mode=policy.sweep_labels[chosen[0]] if chosen else policy.default_mode,
        evals_only=EVALS_ONLY in pull.labels,
        all_evals=ALL_EVALS in pull.labels,
        allow_rewrite=ALLOW_REWRITE in pull.labels,
        explicit=approved,
        hold=hold,
        refusal=f"the labels {' and '.join(chosen)} exclude each other; keep one" if len(chosen) > 1 else None,
        how_to_sweep=f"add a label such as {label}, or comment /ci run" if label else "comment /ci run",
        timeout_minutes=policy.timeout_minutes,
    )
