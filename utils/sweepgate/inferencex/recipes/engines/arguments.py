"""Reads and writes a role's `args`. A key may have hyphens or underscores, and a setting several names."""

import json
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from sweepgate.config.document import Unquoted
from sweepgate.inferencex.recipes.blocks import Block, typed
from sweepgate.inferencex.recipes.engines.protocol import Claim, Role


@lru_cache(maxsize=4096)
def hyphenated(key: str) -> str:
    return key.lstrip("-").replace("_", "-")


def key_of(args: Block, *names: str) -> str:
    """The key that gives a setting, or else the first of its names. Raises InputError if two such keys differ."""
    wanted = [hyphenated(name) for name in names]
    keys = [key for key, value in args.items() if hyphenated(key) in wanted and value is not None]
    for other in keys[1:]:
        if typed(args[other]) != typed(args[keys[0]]):
            raise args.error(other, f"contradicts `{keys[0]}`, which is the same setting", "Use one of the two names.")
    return keys[0] if keys else names[0]


def size_claim(args: Block, wanted: int, *names: str) -> Claim:
    key = key_of(args, *names)
    size = args.number(key)
    return Claim(args, key, 1 if size is None else size, wanted)


def switch_claim(args: Block, wanted: bool, *names: str) -> Claim:
    key = key_of(args, *names)
    return Claim(args, key, args.switch(key), wanted)


def take(args: Block, *names: str) -> None:
    """Remove a setting, however it is spelt."""
    unwanted = [hyphenated(name) for name in names]
    for key in list(args):
        if hyphenated(key) in unwanted:
            del args[key]


def set_number(args: Block, name: str, number: float) -> None:
    key = key_of(args, name)
    take(args, name)
    args.put(key, Unquoted(f"{number:.12g}"), args.place_of(key))


def json_object(args: Block, key: str) -> dict[str, Any]:
    """An argument that is JSON text, or a mapping."""
    value = typed(args[key])
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError) as error:
            raise args.error(key, f"is not JSON: {error}", "Correct it, or write it as a mapping.") from None
    if not isinstance(value, dict):
        raise args.error(key, "is not a JSON object", 'Write it as `{"name": value}`.')
    return value


def as_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def served_name(role: Role) -> str:
    """Takes `served-model-name` out of the arguments. The default is the last part of the model's name."""
    name = role.args.text(key_of(role.args, "served-model-name"))
    take(role.args, "served-model-name")
    return name or role.model_id.rstrip("/").rpartition("/")[2]


def flags(args: Block, *, without: Collection[str] = (), keep_spelling: bool = False) -> list[str]:
    """The arguments as words, sorted by key."""
    words = []
    for key in sorted(args):
        value = typed(args[key])
        if value is None or value is False or hyphenated(key) in without:
            continue
        if key.startswith("-"):  # such as llama.cpp's `-ngl`
            words.append(key)
        else:
            words.append("--" + (key if keep_spelling else hyphenated(key)))
        if isinstance(value, list):
            words += [_word(item) for item in value]
        elif value is not True:
            words.append(_word(value))
    return words


def _word(value: object) -> str:
    if isinstance(value, dict | list | bool):
        return as_json(value)
    return str(value)
