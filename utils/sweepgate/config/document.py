"""YAML with line numbers.

Every scalar but null stays text until a model says what it is, so YAML's guesses never apply:
`1.10` is not 1.1, `016` is not 14 and a key `on` is not True.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml.events import AliasEvent, MappingStartEvent, ScalarEvent, SequenceStartEvent

from sweepgate.base import limits
from sweepgate.base.findings import Finding, InputError, Place, did_you_mean
from sweepgate.base.text import decode

Step = str | int

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: .*)?$", re.M)
_BAD_INDENT = re.compile("^ *([\t\u00a0])\\s*[^\\s#]")


class Map(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class Seq(list[Any]):
    __slots__ = ("lines",)
    lines: list[int]


@dataclass
class Document:
    file: str
    root: Any = None
    # Duplicate keys, under the top-level key or index that holds them: they spoil only that part.
    duplicates: dict[Step, list[Finding]] = field(default_factory=dict)

    def place(self, *path: Step) -> Place:
        """The line of a value, or of its nearest parent that the file has."""
        node, line = self.root, 1
        for step in path:
            if isinstance(node, Map) and isinstance(step, str):
                key = step if step in node else step.replace("-", "_")
                if key not in node:
                    break
                node, line = node[key], node.lines[key]
            elif isinstance(node, Seq) and isinstance(step, int) and step < len(node):
                node, line = node[step], node.lines[step]
        return Place(self.file, line)

    def all_duplicates(self) -> list[Finding]:
        return [finding for findings in self.duplicates.values() for finding in findings]


def parse(file: str, data: bytes) -> Document:
    if len(data) > limits.FILE_BYTES:
        message = f"the file is over the size limit of {limits.FILE_BYTES // 2**20} MiB"
        raise InputError(Place(file, 1).error("limit", message, "Split it into several files."))
    text = decode(data, file).replace("\r\n", "\n")
    if "<<<<<<<" in text or ">>>>>>>" in text:
        _refuse_conflicts(file, text)
    try:
        return _Builder(file, text).document()
    except yaml.YAMLError as error:
        raise InputError(*_explain(file, text, error)) from None


class _Builder:
    """Builds values straight from libyaml's events, which is several times faster than `yaml.load`."""

    def __init__(self, file: str, text: str) -> None:
        self.result = Document(file)
        self.next: Callable[[], Any] = _Parser(text).get_event
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.written = self.aliased = 0
        self.owner: Step = ""

    def document(self) -> Document:
        self.next()
        while type(start := self.next()) is yaml.DocumentStartEvent:
            root = self.value(self.next(), 0)
            self.next()
            if root is not None and self.result.root is not None:
                raise self.refuse(start, "a second YAML document starts here", "Remove the `---` line.")
            if root is not None:
                self.result.root = root
        return self.result

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            return self.alias(event)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self.refuse(event, f"`{event.tag}` is read as a YAML tag", "Put the value in quotes.")
        if depth > limits.NESTING:
            raise self.refuse(event, f"nesting is over the limit of {limits.NESTING} levels", "Flatten it.", "limit")
        size_before = self.written + self.aliased
        self.written += 1
        if kind is MappingStartEvent:
            value: Any = self.mapping(depth + 1)
        elif kind is SequenceStartEvent:
            value = self.sequence(depth + 1)
        else:
            value = None if event.value in _NULLS and event.implicit[0] else event.value
        if event.anchor:
            self.anchors[event.anchor] = value, self.written + self.aliased - size_before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            remedy = did_you_mean(event.anchor, self.anchors, "Define the anchor above, or put the value in quotes.")
            raise self.refuse(event, f"the alias `*{event.anchor}` has no anchor", remedy)
        value, size = self.anchors[event.anchor]
        self.aliased += size
        if self.aliased > limits.ALIAS_VALUES:
            message = f"aliases expand to more than the limit of {limits.ALIAS_VALUES:,} values"
            raise self.refuse(event, message, "Do not nest aliases so deeply.", "limit")
        return value

    def sequence(self, depth: int) -> Seq:
        items = Seq()
        items.lines = []
        while type(event := self.next()) not in _ENDS:
            if depth == 1:
                self.owner = len(items)
            items.lines.append(event.start_mark.line + 1)
            items.append(self.value(event, depth))
        return items

    def mapping(self, depth: int) -> Map:
        fields = Map()
        lines = fields.lines = {}
        merged: list[Any] = []
        while type(event := self.next()) not in _ENDS:
            if type(event) is not ScalarEvent:
                raise self.refuse(event, "a key must be plain text", "Put text that starts with { or [ in quotes.")
            key, line = event.value, event.start_mark.line + 1  # type: ignore[union-attr]
            if depth == 1:
                self.owner = key
            value = self.value(self.next(), depth)
            if key == "<<":
                merged += value if isinstance(value, Seq) else [value]
                if not all(isinstance(source, Map) for source in merged):
                    raise self.refuse(event, "`<<` merges only mappings", "Write `<<: *anchor`.")
            elif key in fields:
                self.duplicate(key, line, lines[key])
            else:
                fields[key], lines[key] = value, line
        for source in merged:
            taken = {key.replace("_", "-") for key in fields}
            for key in source:
                if key.replace("_", "-") not in taken:
                    fields[key], lines[key] = source[key], source.lines[key]
        return fields

    def duplicate(self, key: str, line: int, first: int) -> None:
        message = f"duplicate key `{key}`, first on line {first}"
        finding = Place(self.result.file, line).error("duplicate-key", message, "Remove one, or add a missing `- `.")
        self.result.duplicates.setdefault(self.owner, []).append(finding)

    def refuse(self, event: Any, message: str, remedy: str, rule: str = "yaml") -> InputError:
        return InputError(Place(self.result.file, event.start_mark.line + 1).error(rule, message, remedy))


def _refuse_conflicts(file: str, text: str) -> None:
    markers = list(_CONFLICT.finditer(text))[:100]
    starts = [match for match in markers if match[0][0] == "<"] or markers
    remedy = "Run `sweepgate log resolve`." if "changelog" in file else "Resolve the conflict and remove the markers."
    places = [Place(file, text.count("\n", 0, match.start()) + 1) for match in starts]
    if places:
        raise InputError(*(place.error("yaml", "unresolved merge conflict", remedy) for place in places))


def _explain(file: str, text: str, error: yaml.YAMLError) -> Sequence[Finding]:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        character = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, character.start() if character else 0) + 1
        message = f"the control character {character[0] if character else ''!r} is not allowed"
        return [Place(file, line).error("yaml", message, "Remove it, and save the file as UTF-8.")]
    lines = text.split("\n")
    line = min(error.problem_mark.line + 1, len(lines))
    indents = {number: match[1] for number, row in enumerate(lines, 1) if (match := _BAD_INDENT.match(row))}
    if indents.keys() & {line - 1, line}:
        names = {"\t": "a tab", "\u00a0": "a no-break space"}
        return [
            Place(file, number).error("yaml", f"{names[blank]} is used as indentation", "Indent with spaces.")
            for number, blank in list(indents.items())[:100]
        ]
    for number, row in enumerate(lines[:line], 1):
        if row.startswith("```"):
            return [Place(file, number).error("yaml", "a Markdown code fence was pasted in", "Remove the ``` lines.")]
        if number >= line - 1 and ":\u00a0" in row:
            return [Place(file, number).error("yaml", "a no-break space follows the colon", "Type a plain space.")]
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    remedy = "Check the indentation, brackets and quotes here. Text that holds `: ` or starts with `*` needs quotes."
    return [Place(file, line).error("yaml", f"invalid YAML: {error.problem}{context}", remedy)]
