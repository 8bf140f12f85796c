"""`retired` and `retired-keys`: the configs that a change deletes."""

from collections.abc import Callable

from sweepgate.base.findings import Finding, InputError, Place, did_you_mean, faults_of
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.config.catalog import Catalog, glob
from sweepgate.config.project import Project


def retired_keys(written: list[WrittenEntry], catalog: Catalog, base_catalog: Callable[[], Catalog]) -> list[str]:
    """The keys that the entries retire. Raises InputError unless the base has each, and the head has none.

    `base_catalog` is only called if an entry retires something.
    """
    keys = []
    faults = []
    for source in written:
        for pattern, place in source.retired_patterns():
            base = base_catalog()
            found = _matching(pattern, list(base.documents)) or _matching(pattern, _named_by_others(source, written))
            if not found:
                faults.append(_not_in_base(pattern, place, base))
            faults += [_still_there(key, place, catalog) for key in found if key in catalog.documents]
            keys += found
    if faults:
        raise InputError(*faults)
    return list(dict.fromkeys(keys))


def unretired_keys(base: Project, head: Project, written: list[WrittenEntry]) -> list[str]:
    """The configs that a change deletes, and that none of these entries retires."""
    if faults_of(lambda: base.catalog):  # the change mends a broken file, so there is nothing to compare with
        return []
    deleted = [key for key in base.catalog.documents if key not in head.catalog.documents]
    retired = set()
    for source in written:
        for pattern, _ in source.retired_patterns():
            retired.update(_matching(pattern, deleted))
    return [key for key in deleted if key not in retired]


def patterns_to_run(source: WrittenEntry, catalog: Catalog, retired: list[str]) -> list[tuple[str, Place]]:
    """The entry's keys and globs, without those that match only configs which another entry retires.

    One push can merge several pull requests, of which a later one deletes what an earlier one changed.
    """
    retired_by_others = list(retired)
    for pattern, _ in source.retired_patterns():
        own = _matching(pattern, retired)
        retired_by_others = [key for key in retired_by_others if key not in own]

    kept = []
    for pattern, place in source.key_patterns():
        if not _matching(pattern, retired_by_others) or _matching(pattern, list(catalog.documents)):
            kept.append((pattern, place))
    return kept


def keys_named(source: WrittenEntry, written: list[WrittenEntry], base: Project, head: Project) -> list[str]:
    """The head's configs that one of a change's entries names. Raises InputError for a key that is unknown.

    A fault in what the entries retire is left for the planner to report.
    """
    try:
        retired = retired_keys(written, head.catalog, lambda: base.catalog)
    except InputError:
        retired = []
    return head.catalog.match(patterns_to_run(source, head.catalog, retired), wildcards="*")


def _named_by_others(source: WrittenEntry, written: list[WrittenEntry]) -> list[str]:
    """In such a push, a config may also have come and gone since the base."""
    keys = []
    for other in written:
        if other is not source:
            keys += [pattern for pattern, _ in other.key_patterns() if "*" not in pattern]
    return keys


def _matching(pattern: str, keys: list[str]) -> list[str]:
    expression = glob(pattern, wildcards="*")
    return [key for key in keys if expression.fullmatch(key)]


def _not_in_base(pattern: str, place: Place, base: Catalog) -> Finding:
    remedy = did_you_mean(pattern, base.documents, "Name only configs that this change deletes.")
    return place.error("retired", f"`{pattern}` is retired, and matches no config of the base", remedy)


def _still_there(key: str, place: Place, catalog: Catalog) -> Finding:
    message = f"{key} is retired, and still in {catalog.place(key).file}"
    return place.error("retired", message, "Delete the config, or do not retire it.")
