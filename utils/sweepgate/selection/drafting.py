"""The description of a changelog entry, drafted from what changed."""

from collections.abc import Sequence

from sweepgate.plan.jobs import Change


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
