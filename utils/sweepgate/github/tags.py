"""Tags, such as `[vLLM]`, that say at the front of a pull request's title and in its labels what it touches."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from sweepgate.base.findings import COMMAND_LINE, Finding
from sweepgate.config.policy import Policy, Tag
from sweepgate.github.api import ApiError
from sweepgate.github.paths import matching_paths
from sweepgate.github.pulls import PullRequest
from sweepgate.github.workflow import Workflow

_MOST_TITLE_TAGS = 3
# GitHub's own limit.
_LONGEST_TITLE = 256
_PERMISSIONS = "sweep-bots.yml needs `pull-requests: write`, and `issues: write` to create a label."

# A tag with the space after it, such as "[WIP] ".
_TAG = re.compile(r"\[(?P<name>[^\[\]]*)\]\s*")


def tags_for(policy: Policy, changed_files: list[str], engine_words: set[str], folder: str = "") -> list[str]:
    """The names of the policy's tags that apply to a change, the most important first.

    The files are named from the repository's root, and `folder` is the project folder.
    """
    names = []
    for name, tag in policy.tags.items():
        if _applies_to_files(tag, changed_files, folder) or engine_words.intersection(tag.frameworks):
            names.append(name)
    return names


def _applies_to_files(tag: Tag, changed_files: list[str], folder: str) -> bool:
    matched = matching_paths(tag.paths, changed_files, folder)
    if not matched:
        return False
    if tag.only:
        return matched == changed_files
    return True


def retitled(title: str, tags: list[str], policy_tags: Iterable[str]) -> str:
    """The title with `tags` at its front, in place of any of the policy's tags that stood there.

    The author's own tags stay, and so does all that follows the leading tags, so no word of the author's is lost.
    If GitHub would refuse the new title, the old one is returned.
    """
    ours = {name.casefold() for name in policy_tags}
    authors_tags = ""
    rest = title.strip()
    while leading_tag := _TAG.match(rest):
        if leading_tag["name"].casefold() not in ours:
            authors_tags += leading_tag[0]
        rest = rest[leading_tag.end() :]

    parts = [f"[{tag}]" for tag in tags[:_MOST_TITLE_TAGS]]
    if authors_tags:
        parts.append(authors_tags.strip())
    if rest:
        parts.append(rest)

    new_title = " ".join(parts)
    if not new_title or len(new_title) > _LONGEST_TITLE:
        return title
    return new_title


def apply_tags(workflow: Workflow, policy: Policy, pull: PullRequest, tags: list[str]) -> list[Finding]:
    """Make the title and the labels show `tags`, and no other tag of the policy. A refused change is a warning."""
    warnings = []

    def write(method: str, path: str, body: object = None) -> None:
        try:
            workflow.api.write(method, path, body)
        except ApiError as error:
            warnings.append(COMMAND_LINE.warning("tags", f"a tag was not updated ({error})", _PERMISSIONS))

    title = retitled(pull.title, tags, policy.tags)
    if title != pull.title:
        write("PATCH", f"/pulls/{pull.number}", {"title": title})

    # GitHub ignores case in the names of labels.
    present = {label.casefold() for label in pull.labels}
    labels_path = f"/issues/{pull.number}/labels"

    missing = [tag for tag in tags if tag.casefold() not in present]
    if missing:
        write("POST", labels_path, {"labels": missing})

    for name in policy.tags:
        if name.casefold() in present and name not in tags:
            write("DELETE", f"{labels_path}/{quote(name, safe='')}")
    return warnings
