"""Reads a config that may use a fork's own values and fields."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from sweepgate.base.findings import Finding, InputError
from sweepgate.config.document import Document, Step
from sweepgate.config.master import Config, OwnValue
from sweepgate.config.model import Declared, Fault, Model, fault_from, unknown_value, validate
from sweepgate.config.unsupported import without_unknown_scenarios
from sweepgate.config.values import Integer, Text

if TYPE_CHECKING:
    from sweepgate.config.own import Own

Path = tuple[Step, ...]

# The role of the own fields in each block of workers. A `worker` becomes the prefill workers.
_ROLE_BY_BLOCK: dict[Step, str] = {"prefill": "prefill", "decode": "decode", "worker": "prefill"}

_TYPES: dict[str, Any] = {"text": Text, "integer": Integer, "number": FiniteFloat, "boolean": bool}


def read_config(document: Document, key: str, own: "Own | None") -> Config:
    """Validate the config under `key`. An InputError holds all of its faults."""
    written = without_unknown_scenarios(document.root[key])
    if own is None:
        return validate(Config, written, document, key, declared=Declared())

    reader = _Reader(own, document, key)
    data = reader.without_own_fields(written, ())
    try:
        config = validate(Config, data, document, key, declared=Declared(own.choices(), tuple(own.fields)))
    except InputError as error:
        reader.faults += error.findings
    if reader.faults:
        raise InputError(*sorted(reader.faults, key=lambda finding: finding.line))
    config.own_values.update(reader.values)
    return config


def own_values_of(config: Config, entry_path: Path) -> tuple[OwnValue, ...]:
    """What holds for one search-space entry: the config's values, its own over those, and its workers'."""
    values = {}
    for path in ((), entry_path, *((*entry_path, block) for block in _ROLE_BY_BLOCK)):
        for value in config.own_values.get(path, ()):
            values[value.role or "", value.name] = value
    return tuple(values[key] for key in sorted(values))


def overridden_own_fields(config: Config) -> Iterator[Fault]:
    """`env` or a worker's setting would replace a field's variable, and so make its label untrue."""
    if not config.own_values:
        return
    for path, _, entry in config.entries():
        names = {*(config.env or ()), *(entry.env or ())}
        for worker in entry.written_workers().values():
            names.update(setting.partition("=")[0] for setting in worker.additional_settings or ())
        for value in own_values_of(config, path):
            if names & {value.variable, value.job_variable}:
                message = f"${value.variable} is set both by `{value.name}` and as a variable"
                yield Fault(message, "Keep one.", *path)


class _Reader:
    """Takes the declared fields out of one config, so that the rest can be validated as any other config is."""

    def __init__(self, own: "Own", document: Document, key: str) -> None:
        self.own = own
        self.document = document
        self.key = key
        self.values: dict[Path, list[OwnValue]] = {}
        self.faults: list[Finding] = []

    def without_own_fields(self, node: Any, path: Path) -> Any:
        """A copy, because an alias may have put the same mapping into other configs."""
        if isinstance(node, list):
            return [self.without_own_fields(item, (*path, index)) for index, item in enumerate(node)]
        if not isinstance(node, dict):
            return node

        rest = {}
        for written_name, value in node.items():
            name = written_name.replace("_", "-")
            if name in self.own.fields and _takes_own_fields(path):
                self._take(name, value, path)
            else:
                rest[written_name] = self.without_own_fields(value, (*path, name))
        return rest

    def _take(self, name: str, written: Any, path: Path) -> None:
        if written is None:
            return
        siblings = self.values.setdefault(path, [])
        try:
            if any(sibling.name == name for sibling in siblings):
                raise Fault("duplicate field, in two spellings", "Remove one.", rule="duplicate-key")
            value = self._parse(name, written)
        except Fault as fault:
            self.faults.append(fault.finding(self.document, self.key, *path, name))
            return
        role = _ROLE_BY_BLOCK.get(path[-1]) if path else None
        siblings.append(OwnValue(name=name, value=value, variable=self.own.variable_of(name), role=role))
        siblings.sort(key=lambda sibling: sibling.name)

    def _parse(self, name: str, written: Any) -> Any:
        declared = self.own.fields[name]
        try:
            value = _adapter(declared.type).validate_python(written)
        except ValidationError as error:
            raise fault_from(error.errors()[0], Model) from None
        if declared.values and value not in declared.values:
            raise unknown_value(
                value, declared.values, f"Add a new one to `own.fields.{name}.values` in sweepgate.yaml."
            )
        return value


def _takes_own_fields(path: Path) -> bool:
    """Whether the path leads to the config itself, to a search-space entry or to a worker."""
    if not path:
        return True
    if path[-1] in _ROLE_BY_BLOCK:
        path = path[:-1]
    return path[-2:-1] == ("search-space",)


@cache
def _adapter(type_name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[type_name])
