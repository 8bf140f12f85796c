"""`sweepgate init --update`: brings the copied files up to date, and keeps the user's edits of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sweepgate.adopt.branch import for_branch, trigger_line
from sweepgate.adopt.copies import (
    Record,
    content_id,
    path_of,
    read_record,
    required_copies,
    todays_copy,
    write_copy,
    write_record,
)
from sweepgate.adopt.merging import merge
from sweepgate.adopt.source import SOURCE_FILE, is_own_wheel, source_files
from sweepgate.adopt.templates import DROP_IN_SCRIPTS, first_release
from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git
from sweepgate.config.tree import Tree

# Of the file beside a copy that holds a merge for the user to settle. GitHub takes no such file for a workflow.
MERGE_SUFFIX = ".merge"
# InferenceX's scripts have the same names as the drop-in ones, and lack this.
_IN_A_DROP_IN_SCRIPT = b"sweepgate.cli.dropin"

# current: as sweepgate ships it. edited: up to date, with the user's edits. updated, added, removed: it had no edits.
# merged: it has the release's changes and the user's. conflict: those clash. The last three are left as they are.
# missing: the user deleted it. obsolete: the user edited it, and the release has no such file. link: a symbolic one.
State = Literal["current", "edited", "updated", "added", "removed", "merged", "conflict", "missing", "obsolete", "link"]


@dataclass(frozen=True)
class Change:
    # From the repository's root.
    path: str
    state: State
    # The content before and after. None stands for no file.
    old: bytes | None = None
    new: bytes | None = None
    # Of a new conflict: what goes into the file beside it.
    proposal: bytes | None = None


@dataclass(frozen=True)
class Update:
    changes: list[Change]
    record: Record


def plan_update(tree: Tree, branch: str, source: str | None) -> Update:
    """What an update would do. `source` is where to install sweepgate from, if the user has said."""
    git = tree.git
    record = read_record(git.root)
    known = [*dict.fromkeys([*first_release(), *record.files])]
    wanted = _wanted_copies(tree, branch, known)
    names = [*wanted, *(name for name in known if name not in wanted and name not in DROP_IN_SCRIPTS)]
    # A record comes from the repository, and must not lead out of it.
    names = [name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts]
    if not any((git.root / _path_now(name, tree)).exists() for name in names):
        raise usage_error("this repository has none of sweepgate's files to update", "Run `sweepgate init`.")

    changes = []
    content_ids = dict(record.files)
    originals = dict(record.originals)
    for name in names:
        change = _change_of(tree, record, name, wanted.get(name), branch)
        if not change:
            continue
        changes.append(change)
        if change.state == "removed":
            content_ids.pop(name, None)
            originals.pop(name, None)
        elif name in wanted and _takes_in_todays(change):
            content_ids[name] = content_id(wanted[name])
            originals.pop(name, None)
            if change.state in ("edited", "merged", "conflict"):
                originals[name] = wanted[name].decode()

    chosen_source = record.source
    if any(name.startswith(".github/") for name in wanted):
        source_changes, chosen_source = _source_changes(git.root, record, source)
        changes += source_changes
    return Update(changes, Record(default_branch=branch, source=chosen_source, files=content_ids, originals=originals))


def apply_update(root: Path, update: Update) -> None:
    """The record comes last. If this is cut short, another run finds the changes so far as edits that agree with it."""
    for change in update.changes:
        path = root / change.path
        if change.proposal is not None:
            proposal = root / f"{change.path}{MERGE_SUFFIX}"
            write_copy(proposal, change.proposal)
        elif change.state == "removed":
            path.unlink()
        elif change.new is not None and change.new != change.old:
            write_copy(path, change.new)
    write_record(root, update.record)


def _path_now(name: str, tree: Tree) -> str:
    """The drop-in scripts work from anywhere in the repository, so a move may have left them at the root."""
    path = path_of(name, tree)
    if name in DROP_IN_SCRIPTS and not (tree.git.root / path).exists():
        return name
    return path


def _wanted_copies(tree: Tree, branch: str, known: list[str]) -> dict[str, bytes]:
    """A repository that has only the script library, as after `sweepgate import`, gets no workflows."""
    root = tree.git.root
    copies = required_copies(branch)
    has_workflows = any((root / name).exists() for name in (*copies, *known) if name.startswith(".github/"))
    if not has_workflows:
        copies = {name: content for name, content in copies.items() if not name.startswith(".github/")}
    for name in DROP_IN_SCRIPTS:
        if _IN_A_DROP_IN_SCRIPT in (_read(root / _path_now(name, tree)) or b""):
            copies[name] = todays_copy(name, branch)
    return copies


def _takes_in_todays(change: Change) -> bool:
    """Whether the file stems from today's version afterwards. With a new conflict it does, however that is settled."""
    if change.state == "conflict":
        return change.proposal is not None
    return change.state not in ("missing", "link")


def _change_of(tree: Tree, record: Record, name: str, todays: bytes | None, branch: str) -> Change | None:
    """`todays` is None for a file that sweepgate no longer has."""
    git = tree.git
    path = _path_now(name, tree)
    file = git.root / path
    if file.is_symlink():
        return Change(path, "current" if _read(file) == todays else "link")
    old = _read(file)
    if old is None:
        if todays is None:
            return None
        was_handed_out = name in record.files or name in first_release()
        return Change(path, "missing") if was_handed_out else Change(path, "added", None, todays)
    if (git.root / f"{path}{MERGE_SUFFIX}").exists():
        return Change(path, "conflict")

    # Git may have checked it out with Windows' line ends.
    edited = old.replace(b"\r\n", b"\n")
    line_end = b"\n" if edited == old else b"\r\n"
    copied = _as_copied(git, record, name, edited, todays)
    if trigger_line(branch) in edited:
        # The first release left it to the user to name the branch. That edit must not clash with the lines around it.
        copied = for_branch(name, copied, branch)

    if todays is None:
        return Change(path, "removed", old, None) if edited == copied else Change(path, "obsolete")
    if edited == todays:
        return Change(path, "current")
    if edited == copied:
        return Change(path, "updated", old, todays.replace(b"\n", line_end))
    if copied == todays:
        return Change(path, "edited")

    merged = merge(name, copied=copied, edited=edited, new=todays)
    content = merged.content.replace(b"\n", line_end)
    if not merged.is_clean:
        return Change(path, "conflict", proposal=content)
    return Change(path, "edited") if content == old else Change(path, "merged", old, content)


def _as_copied(git: Git, record: Record, name: str, edited: bytes, todays: bytes | None) -> bytes:
    """The file as it was handed out. If that is lost it is empty, so that every difference is a conflict."""
    wanted_id = record.files.get(name)
    if wanted_id is None:
        return first_release().get(name, b"")

    at_hand = [edited, record.originals.get(name, "").encode(errors="replace")]
    if todays is not None:
        at_hand.append(todays_copy(name, record.default_branch))
    for content in at_hand:
        if content_id(content) == wanted_id:
            return content
    return git.call("cat-file", "blob", "--end-of-options", wanted_id).stdout


def _source_changes(root: Path, record: Record, source: str | None) -> tuple[list[Change], str | None]:
    """Today's workflows need today's sweepgate. Also returns the record's new `source`."""
    old_line = (_read(root / SOURCE_FILE) or b"").decode(errors="replace").strip()
    # `.` is a repository that holds sweepgate's code itself.
    is_users_choice = old_line == "." or (record.source is not None and old_line not in ("", record.source))
    if is_users_choice and not source:
        return [Change(SOURCE_FILE, "edited")], record.source

    files = source_files(source)
    changes = []
    for name, content in files.items():
        old = _read(root / name)
        state: State = "added" if old is None else "updated"
        changes.append(Change(name, "current" if old == content else state, old, content))
    old_wheel = old_line.removeprefix("./")
    if is_own_wheel(old_wheel) and old_line == record.source and old_wheel not in files and _read(root / old_wheel):
        changes.append(Change(old_wheel, "removed"))
    return changes, "" if source else files[SOURCE_FILE].decode().strip()


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
