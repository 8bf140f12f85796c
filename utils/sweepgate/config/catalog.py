"""The configs of all master files. A faulty config matters only to a plan that selects it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError, Place, did_you_mean
from sweepgate.config.consistency import config_faults
from sweepgate.config.document import Document, Map, Step
from sweepgate.config.master import Config
from sweepgate.config.own_fields import read_config
from sweepgate.config.runners import Runners
from sweepgate.config.unsupported import unsupported_scenarios

if TYPE_CHECKING:
    from sweepgate.config.own import Own

_WILDCARD_PATTERNS = {"*": ".*", "?": "."}
# A top-level key that starts with this is no config, but a template for YAML anchors.
_TEMPLATE_PREFIX = "."


def glob(pattern: str, wildcards: str = "*?") -> re.Pattern[str]:
    """A regular expression for a glob in which only the characters in `wildcards` are special."""
    # A row of stars means the same as one, and would make a failing match very slow.
    pattern = re.sub(r"\*+", "*", pattern)
    parts = []
    for character in pattern:
        if character in wildcards:
            parts.append(_WILDCARD_PATTERNS[character])
        else:
            parts.append(re.escape(character))
    return re.compile("".join(parts))


@dataclass
class Catalog:
    """Every config key is in `documents`, and in either `configs` or `faults`."""

    runners: Runners
    # What the settings declare, if anything.
    own: "Own | None" = None
    configs: dict[str, Config] = field(default_factory=dict)
    faults: dict[str, list[Finding]] = field(default_factory=dict)
    # The scenarios that are not run, by the key of a sound config. One with no other scenario has no workloads.
    unsupported: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The file of every key, faulty or not, in file order.
    documents: dict[str, Document] = field(default_factory=dict)

    def add(self, document: Document, *, check_hardware: bool = True) -> None:
        """Add the configs of a master file. Only a fault that concerns the whole file raises."""
        if document.root is None:
            return
        if not isinstance(document.root, Map):
            remedy = "Start each config with its key, at the left margin."
            raise InputError(document.place().error("schema", "expected a mapping of config keys", remedy))

        for key in document.root:
            if not key.startswith(_TEMPLATE_PREFIX):
                self._add_config(key, document, check_hardware)
            elif key in document.duplicates:
                # Any config may have merged the template, so none of the file can be trusted.
                raise InputError(*document.duplicates[key])

    def place(self, key: str, *path: Step) -> Place:
        """The line of a config, or of the value at `path` inside it."""
        return self.documents[key].place(key, *path)

    def written(self, key: str) -> Any:
        """A config as its file has it, or None. This is all there is to go on for one that does not validate."""
        if key not in self.documents:
            return None
        return self.documents[key].root[key]

    def match(self, patterns: Iterable[tuple[str, Place]], wildcards: str = "*?") -> list[str]:
        """The keys that the patterns name, in their order, each once.

        A pattern that names none is refused, at the place where it was written.
        """
        keys = []
        unknown = []
        for pattern, place in patterns:
            found = self._keys_matching(pattern, wildcards)
            keys += found
            if not found:
                remedy = did_you_mean(pattern, self.documents, "Add the config to a master file, or correct the key.")
                unknown.append(place.error("unknown-key", f"`{pattern}` matches no config key", remedy))
        if unknown:
            raise InputError(*unknown)
        return list(dict.fromkeys(keys))

    def match_arguments(self, patterns: Iterable[str]) -> list[str]:
        """Like `match`, for patterns from the command line."""
        return self.match((pattern, COMMAND_LINE) for pattern in patterns)

    def require_valid(self, keys: Iterable[str]) -> list[Finding]:
        """Refuse if any of the selected configs is faulty, and otherwise return the warnings.

        There is one warning for each faulty config that is not selected, and of those that are, one for each unknown
        runner label and one for each that has an unsupported scenario.
        """
        selected = dict.fromkeys(keys)
        errors = []
        for key in selected:
            errors += self.faults.get(key, [])
        warnings = [self._not_selected_warning(key) for key in self.faults if key not in selected]
        if errors:
            raise InputError(*errors, *warnings)
        warnings += self._unknown_runner_warnings(list(selected))
        warnings += [self.unsupported_warning(key) for key in selected if key in self.unsupported]
        return warnings

    def unsupported_warning(self, key: str) -> Finding:
        """For one of `unsupported`."""
        scenarios = self.unsupported[key]
        names = " and ".join(f"`{scenario}`" for scenario in scenarios)
        message = f"{key}: {names} is not supported, so it is not run"
        remedy = "sweepgate runs the scenarios `fixed-seq-len` and `agentic-coding`."
        return self.place(key, "scenarios", scenarios[0]).warning("unsupported", message, remedy)

    def unknown_runner(self, key: str) -> Finding | None:
        """An error if the config's runner is neither a label nor a node of runners.yaml."""
        runner = self.configs[key].runner
        known_labels = self.runners.labels
        if self.runners.label_of(runner) in known_labels:
            return None
        remedy = did_you_mean(runner, known_labels, "Add it under `labels`.")
        return self.place(key, "runner").error("unknown-runner", f"{key}: `{runner}` is not in runners.yaml", remedy)

    def _add_config(self, key: str, document: Document, check_hardware: bool) -> None:
        faults = self._key_faults(key, document)
        self.documents.setdefault(key, document)
        unsupported = unsupported_scenarios(document.root[key])
        try:
            config = read_config(document, key, self.own)
        except InputError as error:
            faults += error.findings
        else:
            self.configs[key] = config
            hardware = self.runners.hardware_of(config.runner) if check_hardware else None
            for fault in config_faults(config, hardware, has_unsupported=bool(unsupported)):
                faults.append(fault.finding(document, key))

        if faults:
            # This also drops a sound config that an earlier file has under the same key.
            self.configs.pop(key, None)
            self.unsupported.pop(key, None)
            self.faults.setdefault(key, []).extend(faults)
        elif unsupported:
            self.unsupported[key] = unsupported

    def _key_faults(self, key: str, document: Document) -> list[Finding]:
        """Duplicate keys in and of the config, and a key that could not be selected."""
        place = document.place(key)
        faults = list(document.duplicates.get(key, []))
        if key in self.documents:
            message = f"duplicate key `{key}`, first at {self.place(key)}"
            faults.append(place.error("duplicate-key", message, "Rename one."))
        if not key or not key.isprintable() or "*" in key or key != key.strip():
            faults.append(place.error("schema", f"{key!r} cannot be a config key", "Use letters, digits and . _ -"))
        return faults

    def _keys_matching(self, pattern: str, wildcards: str) -> list[str]:
        if pattern in self.documents:
            return [pattern]
        expression = glob(pattern, wildcards)
        return [key for key in self.documents if expression.fullmatch(key)]

    def _not_selected_warning(self, key: str) -> Finding:
        """All the faults of a config in one line."""
        first, *others = self.faults[key]
        more = f", and {len(others)} more" if others else ""
        return replace(first, severity="warning", message=f"{first.message} (not selected{more})", remedy="")

    def _unknown_runner_warnings(self, keys: list[str]) -> list[Finding]:
        """Each label is reported once, at the first config that names it."""
        first_key_by_runner = {}
        for key in reversed(keys):
            first_key_by_runner[self.configs[key].runner] = key

        warnings = []
        for key in first_key_by_runner.values():
            fault = self.unknown_runner(key)
            if fault:
                warnings.append(fault.as_warning())
        return warnings
