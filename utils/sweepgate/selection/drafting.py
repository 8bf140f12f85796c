"""The description of a changelog entry, drafted from what changed."""

from collections.abc import Sequence

from sweepgate.plan.jobs import Change


def draft(changes: Sequence[Change]) -> list[str]:
    """What all the configs share is said once. Any other line names its configs."""
    keys_by_line: dict[str, list[str]] = {}
    for change in changes:
        for line in change.lines():
            keys_by_line.setdefault(line, []).append(change.config_key)
    return [line if len(keys) == len(changes) else f"{line} ({', '.join(keys)})" for line, keys in keys_by_line.items()]
