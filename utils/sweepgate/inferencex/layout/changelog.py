"""The names of a changelog's files, and the names that only look like them. It works on paths alone."""

import posixpath
import re

from sweepgate.inferencex.layout.folder import SUBFOLDER

_PULL_FOLDER = "perf-changelog"
# `5200.yaml`, or `draft-3fa9c2.yaml` until the pull request has a number.
_PULL_FILE = re.compile(r"(?:(?P<number>[1-9][0-9]{0,9})|draft-[\w.-]+)\.yaml")

# The first part of a path that starts like the changelog's name, however that is spelt.
_LOOKALIKE = re.compile(
    r"(?:^|/) \.? perf[-_. ]?change[-_ ]?logs? (?P<ending>[^/]*) (?P<below>/.+)? $",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
# After that name, what shows a file to be meant as the changelog: `.yml`, `.yaml.txt`, `-5200.yaml` or nothing.
_CHANGELOG_ENDING = re.compile(r"([-_.][0-9]+)?(\.ya?ml.*|\.txt|\.json)?", re.IGNORECASE)
# Folders whose changelogs belong to no real project.
_SAMPLES = re.compile(r"(^|/)(tests?|testdata|fixtures|examples?|docs?)/")
# `README`, `.gitkeep` or `AGENTS.md`. A name that starts with a digit is meant as an entry, whatever its ending.
_NO_ENTRY = re.compile(r"README.*|\.git\w+|\.DS_Store|\.editorconfig|(CODE)?OWNERS|\D.*\.(md|rst)", re.IGNORECASE)
# What an editor or a merge leaves beside a file: `5200.yaml~`, `5200.yaml.orig` or `.5200.yaml.swp`.
_BACKUP = re.compile(r"[.#]*(?P<original>.+?)(~|#|\.orig|\.bak|\.rej|\.sw[op])")


def pull_folder(changelog: str) -> str:
    """The folder beside a changelog that has one file for each pull request."""
    return posixpath.join(posixpath.dirname(changelog), _PULL_FOLDER)


def is_pull_file(path: str) -> bool:
    """Whether a file directly in that folder has the name of an entry."""
    return bool(_PULL_FILE.fullmatch(posixpath.basename(path)))


def pull_number(path: str) -> int | None:
    """The number of the pull request that such a file is named after. A draft has none."""
    name = _PULL_FILE.fullmatch(posixpath.basename(path))
    if not name or not name["number"]:
        return None
    return int(name["number"])


def pull_file_name(number: int | None, draft_id: str = "") -> str:
    return f"{number}.yaml" if number else f"draft-{draft_id}.yaml"


def in_other_layout(path: str) -> str:
    """Where a file would be if the project folder were the other one. Both paths are from the repository's root."""
    if path.startswith(f"{SUBFOLDER}/"):
        return path.removeprefix(f"{SUBFOLDER}/")
    return f"{SUBFOLDER}/{path}"


def possible_project_folders() -> tuple[str, str]:
    return "", SUBFOLDER


def holds_no_entry(path: str) -> bool:
    """Whether a file has a name that belongs among the entries without being one, such as `README.md`."""
    return bool(_NO_ENTRY.fullmatch(posixpath.basename(path)))


def original_of_backup(path: str) -> str | None:
    """The file that this is an editor's copy of, by its name."""
    folder, name = posixpath.split(path)
    backup = _BACKUP.fullmatch(name)
    return posixpath.join(folder, backup["original"]) if backup else None


def has_changelog_name(path: str) -> bool:
    """Whether the file, or a folder above it, is named like the changelog. Samples for tests or docs are not."""
    found = _LOOKALIKE.search(path)
    return bool(found and not _SAMPLES.search(path[: found.start() + 1]))


def is_meant_as_changelog(path: str) -> bool:
    """For a path with such a name: whether it can only be a misnamed or misplaced part of the project's changelog.

    `perf-changelog.yml` is. `perf-changelog-nightly.yaml` may be a second changelog, which another workflow reads.
    """
    found = _LOOKALIKE.search(path)
    if not found:
        return False
    is_at_top = path[: found.start()] in possible_project_folders()
    if found["below"]:
        return found["ending"].lower() in ("", ".d") and (is_at_top or is_pull_file(path))
    return is_at_top and bool(_CHANGELOG_ENDING.fullmatch(found["ending"]))
