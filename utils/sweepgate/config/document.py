"""YAML with line numbers.

Every scalar but null stays text until a model says what it is, so YAML's guesses never apply:
`1.10` is not 1.1, `016` is not 14 and a key `on` is not True.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from sweepgate.base import limits
from sweepgate.base.findings import Finding, InputError, Place, did_you_mean
from sweepgate.base.text import decode
from sweepgate.config.yaml_mistakes import explain_yaml_error, refuse_conflict_markers

# One step of a path into a document: a key of a mapping, or an index into a list.
Step = str | int

# PyYAML has the C parser only if it was built with libyaml.
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_STANDARD_TAG_PREFIX = "tag:yaml.org,2002:"
_MERGE_KEY = "<<"


class Map(dict[str, Any]):
    """A mapping that knows the line of each key."""

    __slots__ = ("lines",)
    lines: dict[str, int]


class Seq(list[Any]):
    """A list that knows the line of each item."""

    __slots__ = ("lines",)
    lines: list[int]


class Unquoted(str):
    """Text that stood without quotes, so that another reader of the file may take it for a number or a switch."""

    __slots__ = ()


@dataclass
class Document:
    file: str
    # A Map, a Seq or text. None if the file is empty.
    root: Any = None
    # Duplicate keys, by the top-level key or index that holds them. The rest of the file can still be used.
    duplicates: dict[Step, list[Finding]] = field(default_factory=dict)

    def place(self, *path: Step) -> Place:
        """The line of the value at a path, or of its nearest parent that the file has.

        A step in `dash-case` also finds a key that the file spells with underscores.
        """
        node = self.root
        line = 1
        for step in path:
            if isinstance(node, Map) and isinstance(step, str):
                key = step if step in node else step.replace("-", "_")
                if key not in node:
                    break
                line = node.lines[key]
                node = node[key]
            elif isinstance(node, Seq) and isinstance(step, int) and step < len(node):
                line = node.lines[step]
                node = node[step]
        return Place(self.file, line)

    def all_duplicates(self) -> list[Finding]:
        findings = []
        for of_one_part in self.duplicates.values():
            findings += of_one_part
        return findings


def parse(file: str, data: bytes, *, mark_unquoted: bool = False) -> Document:
    """Read a file's content. Anything that is not usable YAML raises an InputError that names `file`.

    With `mark_unquoted`, each value that has no quotes is `Unquoted`.
    """
    if len(data) > limits.FILE_BYTES:
        message = f"the file is over the size limit of {limits.FILE_BYTES // 2**20} MiB"
        raise InputError(Place(file, 1).error("limit", message, "Split it into several files."))

    text = decode(data, file).replace("\r\n", "\n")
    refuse_conflict_markers(file, text)
    builder = _MarkingBuilder if mark_unquoted else _Builder
    try:
        return builder(file, text).build()
    except yaml.YAMLError as error:
        raise InputError(*explain_yaml_error(file, text, error)) from None


class _Anchored(NamedTuple):
    value: Any
    # How many values it holds, itself included, once its own aliases are expanded.
    size: int


class _Builder:
    """Builds values straight from libyaml's events, which is several times faster than `yaml.load`.

    The planner spends much of its time in `read_value` and `read_mapping`. They run once for every value of every
    file, so they call other methods only for what is rare.
    """

    def __init__(self, file: str, text: str) -> None:
        self.document = Document(file)
        self.next_event: Callable[[], Any] = _Parser(text).get_event
        self.anchors: dict[str, _Anchored] = {}
        # Aliases of aliases let a small file stand for billions of values, so both kinds are counted.
        self.values_written = 0
        self.values_aliased = 0
        # The key or index of the top-level part that is being read.
        self.top_level_step: Step = ""

    def build(self) -> Document:
        """A file may hold several YAML documents, as long as all but one are empty."""
        self.next_event()  # the start of the stream
        while True:
            start = self.next_event()
            if type(start) is not DocumentStartEvent:
                return self.document
            root = self.read_value(self.next_event(), depth=0)
            self.next_event()  # the end of the document
            if root is None:
                continue
            if self.document.root is not None:
                raise self.error_at(start, "a second YAML document starts here", "Remove the `---` line.")
            self.document.root = root

    def read_value(self, event: Any, depth: int) -> Any:
        """The value that starts with `event`. `depth` is the number of lists and mappings around it."""
        kind = type(event)
        if kind is AliasEvent:
            return self.resolve_alias(event)
        if event.tag and not event.tag.startswith(_STANDARD_TAG_PREFIX):
            raise self.error_at(event, f"`{event.tag}` is read as a YAML tag", "Put the value in quotes.")
        if depth > limits.NESTING:
            message = f"nesting is over the limit of {limits.NESTING} levels"
            raise self.error_at(event, message, "Flatten it.", rule="limit")

        values_before = self.values_written + self.values_aliased
        self.values_written += 1

        value: Any
        if kind is MappingStartEvent:
            value = self.read_mapping(depth + 1)
        elif kind is SequenceStartEvent:
            value = self.read_sequence(depth + 1)
        elif event.value in _NULLS and event.implicit[0]:  # without quotes or a tag
            value = None
        else:
            value = event.value

        if event.anchor:
            size = self.values_written + self.values_aliased - values_before
            self.anchors[event.anchor] = _Anchored(value, size)
        return value

    def read_sequence(self, depth: int) -> Seq:
        items = Seq()
        items.lines = []
        while True:
            event = self.next_event()
            if type(event) is SequenceEndEvent:
                return items
            if depth == 1:
                self.top_level_step = len(items)
            items.lines.append(event.start_mark.line + 1)
            items.append(self.read_value(event, depth))

    def read_mapping(self, depth: int) -> Map:
        fields = Map()
        fields.lines = {}
        to_merge: list[Map] = []
        while True:
            event = self.next_event()
            kind = type(event)
            if kind is MappingEndEvent:
                break
            if kind is not ScalarEvent:
                raise self.error_at(event, "a key must be plain text", "Put text that starts with { or [ in quotes.")

            key = event.value
            line = event.start_mark.line + 1
            if depth == 1:
                self.top_level_step = key
            value = self.read_value(self.next_event(), depth)

            if key == _MERGE_KEY:
                to_merge += self.mappings_to_merge(event, value)
            elif key in fields:
                self.note_duplicate(key, line, first_line=fields.lines[key])
            else:
                fields[key] = value
                fields.lines[key] = line

        for source in to_merge:
            _add_missing_fields(fields, source)
        return fields

    def resolve_alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            remedy = did_you_mean(event.anchor, self.anchors, "Define the anchor above, or put the value in quotes.")
            raise self.error_at(event, f"the alias `*{event.anchor}` has no anchor", remedy)

        anchored = self.anchors[event.anchor]
        self.values_aliased += anchored.size
        if self.values_aliased > limits.ALIAS_VALUES:
            message = f"aliases expand to more than the limit of {limits.ALIAS_VALUES:,} values"
            raise self.error_at(event, message, "Do not nest aliases so deeply.", rule="limit")
        return anchored.value

    def mappings_to_merge(self, key_event: Any, value: Any) -> list[Map]:
        """`<<` takes one mapping, or a list of them."""
        sources = value if isinstance(value, Seq) else [value]
        for source in sources:
            if not isinstance(source, Map):
                raise self.error_at(key_event, "`<<` merges only mappings", "Write `<<: *anchor`.")
        return sources

    def note_duplicate(self, key: str, line: int, first_line: int) -> None:
        place = Place(self.document.file, line)
        message = f"duplicate key `{key}`, first on line {first_line}"
        finding = place.error("duplicate-key", message, "Remove one, or add a missing `- `.")
        self.document.duplicates.setdefault(self.top_level_step, []).append(finding)

    def error_at(self, event: Any, message: str, remedy: str, rule: str = "yaml") -> InputError:
        place = Place(self.document.file, event.start_mark.line + 1)
        return InputError(place.error(rule, message, remedy))


class _MarkingBuilder(_Builder):
    def read_value(self, event: Any, depth: int) -> Any:
        if type(event) is ScalarEvent and event.implicit[0]:
            event.value = Unquoted(event.value)
        return super().read_value(event, depth)


def _add_missing_fields(fields: Map, source: Map) -> None:
    """Merge as `<<` does: a field that is already there stays, even if one of the two is spelt with underscores."""
    present = {key.replace("_", "-") for key in fields}
    for key, value in source.items():
        if key.replace("_", "-") not in present:
            fields[key] = value
            fields.lines[key] = source.lines[key]
