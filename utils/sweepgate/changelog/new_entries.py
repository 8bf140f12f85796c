"""Finds the changelog entries that a change adds.

Entries are compared as data, never as lines. So an old entry stays old when it is moved, laid out differently, or
given another link.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from sweepgate.base.findings import Finding, InputError
from sweepgate.changelog.entries import WrittenEntry


def new_entries(old: list[WrittenEntry], new: list[WrittenEntry], *, allow_rewrite: bool = False) -> list[WrittenEntry]:
    """The entries that only `new` has, wherever they stand, in their order.

    Raises InputError if an entry of `old` was edited or removed, unless `allow_rewrite` is set. An edited entry then
    counts as a new one.
    """
    removed, added = _differences(old, new)
    if removed and not allow_rewrite:
        raise InputError(*rewrite_errors(old, new))
    return added


def rewrite_errors(old: list[WrittenEntry], new: list[WrittenEntry]) -> list[Finding]:
    """An error for each entry of `old` that was edited or removed."""
    removed, _ = _differences(old, new)
    return [_rewrite_error(entry) for entry in removed]


def _differences(old: list[WrittenEntry], new: list[WrittenEntry]) -> tuple[list[WrittenEntry], list[WrittenEntry]]:
    """The entries that only `old` has, and those that only `new` has."""
    removed = old
    added = new
    # The strictest comparison comes first, so that of two entries with the same text, the one with the new link is
    # the new one. It is also the cheapest, and leaves only a few entries for the others, which validate them.
    for identity in (_as_written, _meaning_and_link, _meaning):
        removed, added = _drop_pairs(removed, added, identity)
    return removed, added


def _drop_pairs(
    old: list[WrittenEntry],
    new: list[WrittenEntry],
    identity: Callable[[WrittenEntry], Hashable],
) -> tuple[list[WrittenEntry], list[WrittenEntry]]:
    """Pair old and new entries that have the same identity, and return the old and the new ones that are left.

    An entry is in at most one pair, so a second copy of an old entry is left over as new.
    """
    old_by_identity = defaultdict(list)
    for entry in old:
        old_by_identity[identity(entry)].append(entry)

    only_new = []
    for entry in new:
        equal_old_entries = old_by_identity.get(identity(entry))
        if equal_old_entries:
            equal_old_entries.pop(0)
        else:
            only_new.append(entry)

    only_old = []
    for unpaired in old_by_identity.values():
        only_old.extend(unpaired)
    return only_old, only_new


def _rewrite_error(entry: WrittenEntry) -> Finding:
    message = "the entry that the base has at this line was edited or removed"
    remedy = "Restore it and add a new entry instead. For a revert, pass --allow-rewrite."
    return entry.place().error("changelog-rewrite", message, remedy)


def _as_written(entry: WrittenEntry) -> Hashable:
    """Equal for entries with the same fields and values, in the same order.

    The data holds only the first of two fields with one name. Counting the duplicates makes sure that an entry which
    was pasted without its `- ` shows as an edit of the entry above it.
    """
    return repr(entry.data), len(entry.duplicates)


def _meaning_and_link(entry: WrittenEntry) -> Hashable:
    link = _fields(entry).get("pr-link")
    return _meaning(entry), _comparable(link)


def _meaning(entry: WrittenEntry) -> Hashable:
    """Equal for entries that differ only in their link, in white space, or in how a value is spelt."""
    fields = dict(_fields(entry))
    fields.pop("pr-link", None)
    return _comparable(fields), len(entry.duplicates)


def _fields(entry: WrittenEntry) -> dict[str, Any]:
    """The validated fields, with their defaults filled in. An invalid entry gives what its file has."""
    try:
        return entry.read().as_data()
    except InputError:
        if isinstance(entry.data, dict):
            return entry.data
        return {"": entry.data}


def _comparable(value: Any) -> Hashable:
    """A hashable form of a value, in which the order of fields and runs of white space do not count."""
    if isinstance(value, dict):
        fields = set()
        for name, item in value.items():
            fields.add((name, _comparable(item)))
        return frozenset(fields)
    if isinstance(value, list):
        return tuple(_comparable(item) for item in value)
    words = str(value).split()
    return " ".join(words)
