"""Which changelog entries a change adds. Entries are compared as data, never as lines."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import WrittenEntry


def new_entries(old: list[WrittenEntry], new: list[WrittenEntry], *, allow_rewrite: bool = False) -> list[WrittenEntry]:
    """The entries that only `new` has, wherever they stand."""
    # Closest match first, so that of two entries with one text, the one with the new link is the new one.
    for identity in (_as_written, _meaning_and_link, _meaning):
        old, new = _unmatched(old, new, identity)
    if old and not allow_rewrite:
        remedy = "Restore it and add a new entry instead. For a revert, pass --allow-rewrite."
        message = "the entry that the base has at this line was edited or removed"
        raise InputError(*(entry.place().error("changelog-rewrite", message, remedy) for entry in old))
    return new


def _unmatched(
    old: list[WrittenEntry], new: list[WrittenEntry], identity: Callable[[WrittenEntry], Hashable]
) -> tuple[list[WrittenEntry], list[WrittenEntry]]:
    waiting = defaultdict(list)
    for entry in old:
        waiting[identity(entry)].append(entry)
    added = []
    for entry in new:
        if twins := waiting.get(identity(entry)):
            twins.pop(0)
        else:
            added.append(entry)
    return [entry for twins in waiting.values() for entry in twins], added


def _as_written(entry: WrittenEntry) -> Hashable:
    return repr(entry.data), len(entry.duplicates)


def _meaning_and_link(entry: WrittenEntry) -> Hashable:
    return _meaning(entry), _tidy(_fields(entry).get("pr-link"))


def _meaning(entry: WrittenEntry) -> Hashable:
    return _tidy({name: value for name, value in _fields(entry).items() if name != "pr-link"}), len(entry.duplicates)


def _fields(entry: WrittenEntry) -> dict[str, Any]:
    try:
        return entry.read().as_data()
    except InputError:
        return entry.data if isinstance(entry.data, dict) else {"": entry.data}


def _tidy(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((name, _tidy(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_tidy, value))
    return " ".join(str(value).split())
