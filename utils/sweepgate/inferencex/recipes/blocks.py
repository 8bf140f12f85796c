"""A recipe's YAML, as mappings that remember where each of their keys was written, however they are merged."""

import re
from collections.abc import Iterator
from typing import Any

from sweepgate.base.findings import InputError, Place
from sweepgate.config.document import Document, Map, Seq, Unquoted, parse

RULE = "recipe"
# The remedy for whatever only srt-slurm can do.
USE_LAUNCHER = "Remove it, or have a launcher run this recipe with `launcher-for: all`."

# srt-slurm reads YAML 1.1, in which all of these are switches.
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# That version would also take a revision `0123456` for an octal number, and `8:00:00` for seconds. Those stay text.
_WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30}(_[0-9]{1,30})*)")
_FRACTION = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+][0-9]{1,2})?")


class Block(dict[str, Any]):
    """A mapping of a recipe. Its values are text, lists, blocks or None.

    Each reader raises InputError, at the value's line, for a value of another kind. None counts as absent.
    """

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place
        self._places: dict[str, Place] = {}

    def put(self, key: str, value: Any, place: Place) -> None:
        self[key] = value
        self._places[key] = place

    def place_of(self, key: str) -> Place:
        """For a key that is absent, where the block starts."""
        return self._places.get(key, self.place)

    def clone(self) -> "Block":
        twin = Block(self.place)
        for key, value in self.items():
            twin.put(key, value, self.place_of(key))
        return twin

    def error(self, key: str, message: str, remedy: str) -> InputError:
        return InputError(self.place_of(key).error(RULE, f"`{key}` {message}", remedy))

    def block(self, key: str) -> "Block":
        """An empty one if the key is absent."""
        value = self.get(key)
        if value is None:
            return Block(self.place_of(key))
        if not isinstance(value, Block):
            raise self.error(key, "is not a mapping", "Write its fields below it, each as `name: value`.")
        return value

    def blocks(self, key: str) -> list["Block"]:
        items = self._items(key)
        if not all(isinstance(item, Block) for item in items):
            raise self.error(key, "holds something else than mappings", "Write each item as `- name: value`.")
        return items

    def text(self, key: str) -> str | None:
        """As it was written."""
        value = self.get(key)
        if value is None:
            return None
        if not isinstance(value, str):
            raise self.error(key, "is not one value", "Write text here, in quotes if it starts with { or [.")
        return str(value)

    def words(self, key: str) -> list[str]:
        items = self._items(key)
        if not all(isinstance(item, str) for item in items):
            raise self.error(key, "holds something else than words", "Put a word that starts with { or [ in quotes.")
        return [str(item) for item in items]

    def number(self, key: str) -> int | None:
        text = self.text(key)
        if text is None:
            return None
        if not _WHOLE_NUMBER.fullmatch(text) or int(text) < 0:
            raise self.error(key, f"is `{text}`", "Write a whole number.")
        return int(text)

    def switch(self, key: str, default: bool = False) -> bool:
        value = typed(self.get(key))
        if value is None:
            return default
        if not isinstance(value, bool):
            raise self.error(key, f"is {value!r}", "Write true or false, without quotes.")
        return value

    def variables(self, key: str) -> dict[str, str]:
        """A mapping of environment variables."""
        written = self.block(key)
        variables = {}
        for name in written:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise written.error(name, "cannot be the name of a variable", "Use letters, digits and `_`.")
            value = written.text(name)
            if value is not None:
                variables[name] = value
        return variables

    def _items(self, key: str) -> list[Any]:
        value = self.get(key)
        if value is None:
            return []
        if not isinstance(value, list):
            raise self.error(key, "is not a list", "Write it as `[first, second]`.")
        return value


def read_block(path: str, content: bytes) -> Block:
    """A whole file. Raises InputError for one that is no mapping, or has a key twice."""
    document = parse(path, content, mark_unquoted=True)
    duplicates = document.all_duplicates()
    if duplicates:
        raise InputError(*duplicates)
    if not isinstance(document.root, Map):
        remedy = "Write its fields at the left margin, each as `name: value`."
        raise InputError(Place(path, 1).error(RULE, "this file holds no mapping", remedy))
    block: Block = _converted(document.root, document, Place(path, 1))
    return block


def _converted(value: Any, document: Document, place: Place) -> Any:
    if isinstance(value, Map):
        block = Block(place)
        for key, item in value.items():
            key_place = Place(document.file, value.lines[key])
            block.put(key, _converted(item, document, key_place), key_place)
        return block
    if isinstance(value, Seq):
        places = [Place(document.file, line) for line in value.lines]
        return [_converted(item, document, at) for item, at in zip(value, places, strict=True)]
    if value and "\0" in value:
        raise InputError(place.error(RULE, "no command can take the NUL character in this value", "Remove it."))
    return value


def merged(under: Block, over: Block) -> Block:
    """Mappings merge, lists and text replace, and null deletes.

    A mapping with none under it keeps its nulls, as in srt-slurm. To TensorRT-LLM, null can turn a default off.
    """
    result = under.clone()
    if not under:
        result.place = over.place
    for key, value in over.items():
        if value is None:
            result.pop(key, None)
            continue
        old = under.get(key)
        if isinstance(value, Block) and isinstance(old, Block):
            value = merged(old, value)
        result.put(key, value, over.place_of(key))
    return result


def without_nulls(block: Block) -> Block:
    result = Block(block.place)
    for key, value in block.items():
        if value is not None:
            result.put(key, without_nulls(value) if isinstance(value, Block) else value, block.place_of(key))
    return result


def texts_in(value: Any) -> Iterator[str]:
    """All the text among a value's items, at any depth."""
    if isinstance(value, str):
        yield value
    elif value:
        for item in value.values() if isinstance(value, Block) else value:
            yield from texts_in(item)


def typed(value: Any) -> Any:
    """Plain data, with the numbers and switches that srt-slurm would see in it."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value in (value.lower(), value.capitalize(), value.upper()) and value.lower() in _SWITCHES:
        return _SWITCHES[value.lower()]
    if _WHOLE_NUMBER.fullmatch(value):
        return int(value)
    if _FRACTION.fullmatch(value):
        return float(value)
    return str(value)
