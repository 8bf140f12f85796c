"""Writes a pull request's own file in `perf-changelog/`, and names it once the pull request has a number."""

import posixpath
from itertools import takewhile
from typing import Any

from sweepgate.base.files import digest, write_atomically
from sweepgate.base.findings import InputError, Place
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.writing import mapping_text
from sweepgate.config.project import Project
from sweepgate.inferencex.layout import changelog as names

_DIGEST_CHARACTERS_IN_NAME = 6
# The fields to which a second `log add` adds. The others hold for the whole entry.
_LISTS = ("config-keys", "retired-keys", "description")


def own_file(new_files: list[WrittenEntry], pr: int | None) -> WrittenEntry | None:
    """Of the files that a branch adds, the one of its own pull request. It may also hold those of a branch below it."""
    by_number = {names.pull_number(entry.document.file): entry for entry in new_files}
    if not pr and len(new_files) == 1:
        return new_files[0]
    return by_number.get(pr) or by_number.get(None)


def joined(own: WrittenEntry, fields: dict[str, Any]) -> dict[str, Any]:
    """A pull request has one entry. This is that of its file, with the configs and the description of another."""
    old = own.read().model_dump(mode="json", exclude_defaults=True, exclude={"pr_link"})
    old = _with_retired_keys(old)
    new = _with_retired_keys(fields)

    whole = new | old
    for name, value in new.items():
        if name in _LISTS:
            whole[name] = list(dict.fromkeys([*old.get(name, ()), *value]))
        elif old["config-keys"] and old.get(name) != value:
            message = f"this pull request's entry has another `{name}`, which holds for all of its configs"
            raise InputError(own.place(name).error("usage", message, "Edit the file, or leave the option out."))
    if not whole["config-keys"]:
        whole |= {"config-keys": whole.pop("retired-keys"), "retired": True}
    return whole


def _with_retired_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """An entry that only retires, in the form that others have."""
    if not fields.get("retired"):
        return fields
    return {"config-keys": [], "retired-keys": fields["config-keys"], "description": fields["description"]}


def write_pull_file(project: Project, fields: dict[str, Any], pr: int | None, own: WrittenEntry | None) -> str:
    """Write an entry, in place of `own` if the pull request has a file already. Returns its path."""
    text = mapping_text(fields)
    if own and not pr:
        path = own.document.file
    else:
        name = names.pull_file_name(pr, draft_id=digest(text)[:_DIGEST_CHARACTERS_IN_NAME])
        path = posixpath.join(names.pull_folder(project.changelog_file), name)

    is_own = own is not None and own.document.file == path
    if not is_own and (project.root / path).exists():
        message = f"{path} belongs to a merged pull request"
        raise InputError(Place(path).error("usage", message, "Correct --pr, or write the entry with --fragment."))

    saved = _comments_of(project, own) if own else SavedText("")
    write_atomically(project.root / path, bytes(saved.appended(text)) if saved.text else text)
    if own and not is_own:
        (project.root / own.document.file).unlink()
    return path


def _comments_of(project: Project, own: WrittenEntry) -> SavedText:
    """Those at the top of a file that is to be written anew. Any others would be lost, so they are refused."""
    file = own.document.file
    saved = SavedText.of(project.tree.read(file) or b"", file)
    header = "".join(takewhile(lambda line: line.startswith("#") or not line.strip(), saved.lines))
    if saved.text.count("#") > header.count("#") + repr(own.data).count("#"):
        message = "this pull request's entry has comments, which writing it anew would lose"
        raise InputError(Place(file).error("usage", message, "Move them to the top, or add to the file by hand."))
    return saved.with_text(header)


def name_after(project: Project, entry: WrittenEntry, pr: int) -> str | None:
    """Rename an entry's file after a pull request. Returns the new path, or None if a file has that name."""
    old = entry.document.file
    new = posixpath.join(posixpath.dirname(old), names.pull_file_name(pr))
    if (project.root / new).exists():
        return None
    (project.root / old).rename(project.root / new)
    return new
