"""A changelog entry and its description, drafted from what changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sweepgate.base.findings import Finding, each, usage_error
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.files import located, uses_pull_files
from sweepgate.config.project import Project
from sweepgate.plan.jobs import Change
from sweepgate.selection.affected import affected
from sweepgate.selection.commands import with_command_diffs
from sweepgate.selection.entry_keys import is_passed_over, unnamed_warning
from sweepgate.selection.retired import keys_named, unretired_keys


@dataclass(frozen=True)
class Wishes:
    """What the author has said of an entry. The rest is drafted."""

    keys: Sequence[str] = ()
    description: Sequence[str] = ()
    # The keys are those of deleted configs, and nothing is to run.
    retired: bool = False
    retired_keys: Sequence[str] = ()
    no_evals: bool = False
    scenario_type: Sequence[str] = ()


def draft_entry(base: Project, head: Project, new_entries: list[WrittenEntry], wishes: Wishes) -> dict[str, Any] | None:
    """The fields of an entry, without a link. None if the change's new entries leave nothing to say."""
    all_changes = affected(base, head)
    keys = _keys_to_run(base, head, all_changes, new_entries, wishes)
    retired = _keys_to_retire(base, head, new_entries, wishes)
    if not keys and not retired:
        return None

    description = list(wishes.description)
    if not description:
        changes = [change for change in all_changes if change.config_key in keys]
        if len(changes) < len(keys):
            raise usage_error("some of these configs did not change", "Say why they should run, with --description.")
        description = draft(with_command_diffs(base, head, changes))
        if retired:
            description.append(f"Retire {', '.join(retired)}")

    fields = {
        "config-keys": keys or retired,
        "retired": not keys,
        "retired-keys": retired if keys else [],
        "scenario-type": list(wishes.scenario_type),
        "no-evals": wishes.no_evals,
        "description": description,
    }
    return {name: value for name, value in fields.items() if value}


def _keys_to_run(
    base: Project, head: Project, changes: list[Change], new_entries: list[WrittenEntry], wishes: Wishes
) -> list[str]:
    catalog = head.catalog
    if wishes.retired:
        return []
    if wishes.keys:
        matched = catalog.match_arguments(wishes.keys)
        return [key for key in matched if key in wishes.keys or not is_passed_over(key, wishes.scenario_type, catalog)]

    unnamed = _unnamed_keys(base, head, changes, new_entries)
    return [key for key in unnamed if not is_passed_over(key, wishes.scenario_type, catalog)]


def passed_over_changes(base: Project, head: Project, new_entries: list[WrittenEntry], wishes: Wishes) -> list[Finding]:
    """A warning for each changed config that a drafted entry leaves out, as it has only scenarios that are not run."""
    catalog = head.catalog
    if wishes.keys or wishes.retired or not catalog.unsupported:
        return []
    warnings = []
    for key in _unnamed_keys(base, head, affected(base, head), new_entries):
        if is_passed_over(key, wishes.scenario_type, catalog):
            warnings.append(unnamed_warning(key, catalog))
    return warnings


def _unnamed_keys(base: Project, head: Project, changes: list[Change], new_entries: list[WrittenEntry]) -> list[str]:
    named = set()
    for keys in each(lambda entry: keys_named(entry, new_entries, base, head), new_entries):
        named.update(keys)
    return [change.config_key for change in changes if change.config_key not in named]


def _keys_to_retire(base: Project, head: Project, new_entries: list[WrittenEntry], wishes: Wishes) -> list[str]:
    """Unasked, only where pull requests have files. The tools around an older changelog refuse the fields."""
    patterns = [*wishes.keys, *wishes.retired_keys] if wishes.retired else wishes.retired_keys
    if patterns:
        return base.catalog.match_arguments(patterns)
    if wishes.retired or uses_pull_files(located(head)):
        return unretired_keys(base, head, new_entries)
    return []


def draft(changes: Sequence[Change]) -> list[str]:
    """The lines of the description. What all the configs share is said once, and any other line names its configs."""
    keys_by_line: dict[str, list[str]] = {}
    for change in changes:
        for line in change.lines():
            keys_by_line.setdefault(line, []).append(change.config_key)

    description = []
    for line, keys in keys_by_line.items():
        if len(keys) == len(changes):
            description.append(line)
        else:
            description.append(f"{line} ({', '.join(keys)})")
    return description
