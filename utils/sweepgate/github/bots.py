"""Title tags, labels and the reminder. The pull request's files are read as data and never run."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.policy import Policy
from sweepgate.config.project import Project
from sweepgate.github.paths import matching_paths, owners_of
from sweepgate.github.pulls import PullRequest, cancel_sweeps, keep_comment, reporting_run, set_status
from sweepgate.github.workflow import Workflow
from sweepgate.render.tables import plain
from sweepgate.selection.affected import affected, scripts_of

OPT_OUT = "no-auto-title"
_MOST_TAGS = 3
_LONGEST_TITLE = 256
# By config key: its engine, and the files that define it.
Touched = dict[str, tuple[str, set[str]]]


def run_bots(workflow: Workflow, project: Project) -> None:
    """`project` is the default branch, so a pull request cannot change the policy or the owners."""
    event, policy = workflow.event, project.settings.github
    if event.get("action") in ("labeled", "unlabeled") and event["label"]["name"] != OPT_OUT:
        return
    pull = PullRequest.fetch(workflow, int(event["pull_request"]["number"]))
    # A fork's own sweep run has a read-only token, and a pull request with conflicts gets no run at all.
    if event.get("action") == "synchronize":
        cancel_sweeps(workflow, pull.number, sparing=pull.head)
    if pull.foreign and reporting_run(workflow, pull.head, policy.status) is None:
        set_status(workflow, pull.head, policy.status, "pending", "A maintainer must comment /ci run", link=False)
    if pull.draft or not pull.open:
        return
    if not project.git.find_commit(pull.head):
        workflow.with_token(project.git).run("fetch", "--quiet", "--no-tags", "origin", f"refs/pull/{pull.number}/head")
    head = project.at(pull.head)
    base = head.fork_point(f"origin/{pull.base_branch}")
    changed = project.git.changed(base.tree.commit or "", pull.head)
    touched = _touched(base, head)
    if OPT_OUT not in pull.labels:
        _sync_tags(workflow, policy, pull, tags_for(policy, changed, [engine for engine, _ in touched.values()]))
    if reminder := _reminder(policy, touched, project):
        keep_comment(workflow, pull.number, "reminder", reminder)


def _touched(base: Project, head: Project) -> Touched:
    touched: Touched = {}
    with suppress(InputError):  # the sweep's plan job reports broken files
        catalog, named = head.catalog, set()
        with suppress(InputError):
            for entry in new_entries(read_entries(base), read_entries(head), allow_rewrite=True):
                named.update(catalog.match(entry.key_patterns(), wildcards="*"))
        named.update(change.config_key for change in affected(base, head))
        for key in filter(named.__contains__, catalog.configs):
            touched[key] = catalog.configs[key].framework, {catalog.place(key).file, *scripts_of(head, key).values()}
    return touched


def tags_for(policy: Policy, changed: list[str], engines: Iterable[str]) -> list[str]:
    words = {word for engine in engines for word in engine.split("-")}
    tags = []
    for name, tag in policy.tags.items():
        matched = matching_paths(tag.paths, changed)
        if (matched and (matched == changed or not tag.only)) or words.intersection(tag.frameworks):
            tags.append(name)
    return tags


def retitled(title: str, tags: list[str], known: Iterable[str]) -> str:
    """Only our own tags are replaced, and only at the front, so no word of the author's is lost."""
    ours = {name.casefold() for name in known}
    front = re.match(r"(\s*\[[^\[\]]*\])*", title)
    assert front
    kept = re.sub(r"\[([^\[\]]*)\]\s*", lambda tag: "" if tag[1].casefold() in ours else tag[0], front[0] + " ").strip()
    rest = title[front.end() :].strip()
    new = " ".join(filter(None, [*(f"[{tag}]" for tag in tags[:_MOST_TAGS]), kept, rest]))
    return new if 0 < len(new) <= _LONGEST_TITLE else title


def _sync_tags(workflow: Workflow, policy: Policy, pull: PullRequest, tags: list[str]) -> None:
    if (title := retitled(pull.title, tags, policy.tags)) != pull.title:
        workflow.api.write("PATCH", f"/pulls/{pull.number}", {"title": title})
    present = {label.casefold() for label in pull.labels}
    if missing := [tag for tag in tags if tag.casefold() not in present]:
        workflow.api.write("POST", f"/issues/{pull.number}/labels", {"labels": missing})
    for stale in (name for name in policy.tags if name.casefold() in present and name not in tags):
        workflow.api.write("DELETE", f"/issues/{pull.number}/labels/{quote(stale, safe='')}")


def _reminder(policy: Policy, touched: Touched, project: Project) -> str | None:
    words = {word for engine, _ in touched.values() for word in engine.split("-")}
    links = [f"[{plain(engine)}](<{url}>)" for engine, url in policy.recipes.items() if engine in words]
    if not links:
        return None
    lines = [
        f"This changes a recipe. Please keep it in line with the engine's published recipes: {', '.join(links)}.",
        "",
    ]
    if suites := [f"- {plain(name)}: {plain(' or '.join(s.labels))}" for name, s in policy.suites.items() if s.labels]:
        lines += ["Add a label to run a suite as well:", *suites, ""]
    lines.append("Touched configs and their owners:")
    for key, (_, files) in list(touched.items())[:50]:
        lines.append(f"- {plain(key[:200])}: {' '.join(owners_of(files, project.tree)) or 'no owner'}")
    return "\n".join(lines + [f"- and {len(touched) - 50} more"] * (len(touched) > 50))
