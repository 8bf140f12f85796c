"""Ends a changelog conflict by merging whole entries, where git could only interleave their lines.

The merge has three inputs. `upstream` is the changelog of the shared branch, `change` is that of the branch which is to
join it, and `base` is their common ancestor.
"""

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError, Place, usage_error
from sweepgate.base.git import Git
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.blocks import Block, append_blocks, data_of, split_into_blocks
from sweepgate.config.project import Project

# How git names the three versions of a file that is in conflict.
_BASE_STAGE = ":1"
_OUR_STAGE = ":2"
_THEIR_STAGE = ":3"

# An edit leaves most of an entry alone, so an entry that keeps two of these three fields is still the same entry.
_IDENTIFYING_FIELDS = ("config-keys", "description", "pr-link")
_FIELDS_THAT_AN_EDIT_KEEPS = 2


def resolve(project: Project) -> None:
    """Write the merged changelog and stage it, while a merge or rebase has stopped on it."""
    git = project.git
    file = project.changelog_file
    in_repository = project.tree.in_repository(file)

    # There is no base if both sides created the file.
    base = git.read(_BASE_STAGE, in_repository) or b""
    ours = git.read(_OUR_STAGE, in_repository)
    theirs = git.read(_THEIR_STAGE, in_repository)
    if ours is None or theirs is None:
        raise usage_error(f"git has no conflict in {file}", "Run this while a merge or rebase has stopped on it.")

    if _upstream_is_theirs(git):
        upstream = theirs
        change = ours
    else:
        upstream = ours
        change = theirs

    merged = merge(
        file,
        base=SavedText.of(base, file),
        upstream=SavedText.of(upstream, file),
        change=SavedText.of(change, file),
    )
    write_atomically(project.root / file, bytes(merged))
    git.run("add", "--", in_repository)


def _upstream_is_theirs(git: Git) -> bool:
    """Whether the shared branch is the side that git calls "theirs".

    It is when it is being merged into another branch. In a rebase, or in a merge into the shared branch, it is "ours".
    """
    if not git.find_commit("MERGE_HEAD"):
        return False
    try:
        shared_branch = git.default_branch().removeprefix("origin/")
    except InputError:
        return False
    return git.ask("branch", "--show-current") != shared_branch


def merge(file: str, base: SavedText, upstream: SavedText, change: SavedText) -> SavedText:
    """The upstream text, with what the change did to the base's entries and comments.

    The entries that the change adds come last. Raises InputError if the change edited an entry that upstream no longer
    has as it was.
    """
    in_base = split_into_blocks(file, base)
    in_upstream = split_into_blocks(file, upstream)
    in_change = split_into_blocks(file, change)

    header = in_upstream.header
    # A base with no entries has no header to compare with: all of its text counts as one.
    if in_base.blocks and in_upstream.header == in_base.header:
        header = in_change.header

    merged = _with_comments_of_change(in_upstream.blocks, in_base.blocks, in_change.blocks)

    # An edit shows as one entry removed and another added.
    removed = _without(in_base.blocks, in_change.blocks)
    added_by_change = _without(in_change.blocks, in_base.blocks)
    added_upstream = _without(merged, in_base.blocks)
    to_append = _without(added_by_change, added_upstream)

    for original in removed:
        edited = _find_edited_version(original, to_append)
        index = _find_index(original, merged)
        if index is None:
            if edited:
                raise _conflict_error(file, edited)
        elif edited:
            merged[index] = edited
            to_append = _without(to_append, [edited])
        else:
            del merged[index]

    text = header + _joined(merged, upstream.newline)
    return append_blocks(file, upstream.with_text(text), to_append)


def _with_comments_of_change(upstream: list[Block], base: list[Block], change: list[Block]) -> list[Block]:
    """Upstream's blocks, with the change's text for each entry of which it altered only the comments or the layout.

    If upstream altered the same entry's text, upstream's stays.
    """
    kept_in_base = _without(base, _without(base, change))
    kept_in_change = _without(change, _without(change, base))

    merged = list(upstream)
    for before, after in zip(kept_in_base, kept_in_change, strict=True):
        only_text_differs = before.data == after.data and before.text.strip() != after.text.strip()
        if only_text_differs and before in merged:
            merged[merged.index(before)] = after
    return merged


def _without(blocks: list[Block], others: list[Block]) -> list[Block]:
    """The blocks whose entry is not among the others. Each of the others cancels at most one block."""
    unused = data_of(others)
    remaining = []
    for block in blocks:
        if block.data in unused:
            unused.remove(block.data)
        else:
            remaining.append(block)
    return remaining


def _find_index(wanted: Block, blocks: list[Block]) -> int | None:
    """Where the first block with the same entry is, whatever its comments and layout."""
    for index, block in enumerate(blocks):
        if block.data == wanted.data:
            return index
    return None


def _find_edited_version(original: Block, candidates: list[Block]) -> Block | None:
    for candidate in candidates:
        if _is_edit_of(original, candidate):
            return candidate
    return None


def _is_edit_of(original: Block, candidate: Block) -> bool:
    if not isinstance(original.data, dict) or not isinstance(candidate.data, dict):
        return False
    fields_kept = 0
    for name in _IDENTIFYING_FIELDS:
        if original.data.get(name) == candidate.data.get(name):
            fields_kept += 1
    return fields_kept >= _FIELDS_THAT_AN_EDIT_KEEPS


def _conflict_error(file: str, edited: Block) -> InputError:
    message = f"both sides changed the entry for {edited.data.get('config-keys')}"
    return InputError(Place(file, 1).error("changelog-conflict", message, "Choose between them by hand."))


def _joined(blocks: list[Block], newline: str) -> str:
    """The blocks as one text. A block that was last in its file may lack its line end."""
    parts = []
    for block in blocks:
        parts.append(block.text)
        if not block.text.endswith("\n"):
            parts.append(newline)
    return "".join(parts)
