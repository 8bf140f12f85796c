"""Ends a changelog conflict by merging entries, where git could only interleave their lines."""

from contextlib import suppress

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError, Place, usage_error
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.blocks import Block, append_blocks, blocks_of
from sweepgate.config.project import Project


def resolve(project: Project) -> None:
    """Write the merged changelog and stage it."""
    git, file = project.git, project.changelog_file
    base, ours, theirs = (git.read(f":{stage}", file) for stage in (1, 2, 3))
    if ours is None or theirs is None:
        raise usage_error(f"git has no conflict in {file}", "Run this while a merge or rebase has stopped on it.")
    # The shared branch's entries come first. In a rebase that is "ours"; when it is merged in, "theirs".
    with suppress(InputError):
        if git.find_commit("MERGE_HEAD") and git.ask("branch", "--show-current") != git.default_branch().removeprefix(
            "origin/"
        ):
            ours, theirs = theirs, ours
    merged = merge(file, *(SavedText.of(side or b"", file) for side in (base, ours, theirs)))
    write_atomically(git.root / file, bytes(merged))
    git.run("add", "--", file)


def merge(file: str, base: SavedText, upstream: SavedText, change: SavedText) -> SavedText:
    """The upstream text, with what the change did to the base's entries and comments."""
    (old_header, old), (header, merged), (new_header, changed) = (
        blocks_of(file, side) for side in (base, upstream, change)
    )
    header = new_header if header == old_header and old else header
    gone, written = _without(old, changed), _without(changed, old)
    for before, after in zip(_without(old, gone), _without(changed, written), strict=True):
        if before.data == after.data and before.text.strip() != after.text.strip() and before in merged:
            merged[merged.index(before)] = after  # only its comments or layout changed
    added = _without(written, _without(merged, old))
    for block in gone:
        edited = next((new for new in added if _same_entry(block, new)), None)
        at = next((index for index, kept in enumerate(merged) if kept.data == block.data), None)
        if at is not None:
            merged[at : at + 1] = [edited] if edited else []
            added = _without(added, [edited] if edited else [])
        elif edited:
            message = f"both sides changed the entry for {edited.data.get('config-keys')}"
            raise InputError(Place(file, 1).error("changelog-conflict", message, "Choose between them by hand."))
    text = header + "".join(b.text if b.text.endswith("\n") else b.text + upstream.newline for b in merged)
    return append_blocks(file, upstream.with_text(text), added)


def _without(blocks: list[Block], others: list[Block]) -> list[Block]:
    left, kept = [other.data for other in others], []
    for block in blocks:
        if block.data in left:
            left.remove(block.data)
        else:
            kept.append(block)
    return kept


def _same_entry(old: Block, new: Block) -> bool:
    """An edit leaves most of an entry alone."""
    if not (isinstance(old.data, dict) and isinstance(new.data, dict)):
        return False
    return sum(old.data.get(name) == new.data.get(name) for name in ("config-keys", "description", "pr-link")) >= 2
