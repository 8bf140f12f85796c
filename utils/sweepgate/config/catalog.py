"""The configs of all master files. A faulty config matters only to a plan that selects it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError, Place, did_you_mean
from sweepgate.config.consistency import config_faults
from sweepgate.config.document import Document, Map, Step
from sweepgate.config.master import Config
from sweepgate.config.model import validate
from sweepgate.config.runners import Runners


def glob(pattern: str, wildcards: str = "*?") -> re.Pattern[str]:
    meanings = {mark: meaning for mark, meaning in (("*", ".*"), ("?", ".")) if mark in wildcards}
    return re.compile("".join(meanings.get(mark) or re.escape(mark) for mark in re.sub(r"\*+", "*", pattern)))


@dataclass
class Catalog:
    runners: Runners
    configs: dict[str, Config] = field(default_factory=dict)
    faults: dict[str, list[Finding]] = field(default_factory=dict)
    # The file of every key, faulty or not, in file order.
    documents: dict[str, Document] = field(default_factory=dict)

    def add(self, document: Document, *, check_hardware: bool = True) -> None:
        if document.root is None:
            return
        if not isinstance(document.root, Map):
            remedy = "Start each config with its key, at the left margin."
            raise InputError(document.place().error("schema", "expected a mapping of config keys", remedy))
        for key, body in document.root.items():
            if key.startswith("."):
                # Any config may have merged the template, so its faults spoil the whole file.
                if key in document.duplicates:
                    raise InputError(*document.duplicates[key])
            else:
                self._add_config(key, body, document, check_hardware)

    def _add_config(self, key: str, body: Any, document: Document, check_hardware: bool) -> None:
        faults, place = list(document.duplicates.get(key, ())), document.place(key)
        if key in self.documents:
            faults.append(
                place.error("duplicate-key", f"duplicate key `{key}`, first at {self.place(key)}", "Rename one.")
            )
        if not key or not key.isprintable() or "*" in key or key != key.strip():
            faults.append(place.error("schema", f"{key!r} cannot be a config key", "Use letters, digits and . _ -"))
        self.documents.setdefault(key, document)
        try:
            config = validate(Config, body, document, key)
        except InputError as error:
            faults += error.findings
        else:
            hardware = self.runners.hardware_of(config.runner) if check_hardware else None
            faults += [fault.finding(document, key) for fault in config_faults(config, hardware)]
            self.configs[key] = config
        if faults:
            self.configs.pop(key, None)
            self.faults.setdefault(key, []).extend(faults)

    def place(self, key: str, *path: Step) -> Place:
        return self.documents[key].place(key, *path)

    def written(self, key: str) -> Any:
        """A config as its file has it. For what must be said of one that does not validate."""
        return self.documents[key].root[key] if key in self.documents else None

    def match(self, patterns: Iterable[tuple[str, Place]], wildcards: str = "*?") -> list[str]:
        """The keys that the patterns name, in their order, each once."""
        keys: dict[str, None] = {}
        unknown = []
        for pattern, place in patterns:
            found = (
                [pattern]
                if pattern in self.documents
                else list(filter(glob(pattern, wildcards).fullmatch, self.documents))
            )
            keys.update(dict.fromkeys(found))
            if not found:
                remedy = did_you_mean(pattern, self.documents, "Add the config to a master file, or correct the key.")
                unknown.append(place.error("unknown-key", f"`{pattern}` matches no config key", remedy))
        if unknown:
            raise InputError(*unknown)
        return list(keys)

    def match_arguments(self, patterns: Iterable[str]) -> list[str]:
        return self.match((pattern, COMMAND_LINE) for pattern in patterns)

    def admit(self, keys: Iterable[str]) -> list[Finding]:
        """Refuse if a selected config is faulty. Returns the warnings, which cover the other configs."""
        selected = dict.fromkeys(keys)
        warnings = [self._brief(key) for key in self.faults if key not in selected]
        if errors := [fault for key in selected for fault in self.faults.get(key, ())]:
            raise InputError(*errors, *warnings)
        by_label = {self.configs[key].runner: key for key in reversed(selected)}
        return warnings + [fault.as_warning() for key in by_label.values() if (fault := self.unknown_runner(key))]

    def unknown_runner(self, key: str) -> Finding | None:
        label, known = self.configs[key].runner, self.runners.labels
        if self.runners.label_of(label) in known:
            return None
        remedy = did_you_mean(label, known, "Add it under `labels`.")
        return self.place(key, "runner").error("unknown-runner", f"{key}: `{label}` is not in runners.yaml", remedy)

    def _brief(self, key: str) -> Finding:
        first, *others = self.faults[key]
        more = f", and {len(others)} more" if others else ""
        return replace(first, severity="warning", message=f"{first.message} (not selected{more})", remedy="")
