"""`hardware` and `launch` in the settings, for a fork whose `runners.yaml` must stay as InferenceX's code wants it."""

from typing import Any

from sweepgate.base.findings import InputError
from sweepgate.config.document import Document
from sweepgate.config.model import validate
from sweepgate.config.runners import Runners

_SECTIONS = ("hardware", "launch")


def with_sections_of(settings: Document, runners: Runners, runners_file: str) -> Runners:
    """Only these sections of the settings are read, so that a fault in another blocks no plan."""
    if not isinstance(settings.root, dict):
        return runners
    written = {name: settings.root[name] for name in _SECTIONS if name in settings.root}
    faults = [fault for name in written for fault in settings.duplicates.get(name, ())]
    more = validate(Runners, {"labels": {}} | written, settings)

    sections: dict[str, Any] = {}
    for name in written:
        sections[name] = getattr(runners, name) | getattr(more, name)
        for label in getattr(more, name):
            if label in getattr(runners, name):
                message = f"`{label}` is under `{name}` in {runners_file} too"
                faults.append(settings.place(name, label).error("duplicate-key", message, "Keep one of the two."))
    if faults:
        raise InputError(*faults)
    return runners.model_copy(update=sections)
