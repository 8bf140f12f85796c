"""Adds entries, and folds fragment files into the changelog."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from sweepgate.base.files import digest, write_atomically
from sweepgate.base.findings import each
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.blocks import Block, append_blocks, split_into_blocks
from sweepgate.config.project import Project, fragment_folder

# Text that every YAML reader takes as it is, without quotes.
_NEEDS_NO_QUOTES = re.compile(
    r"""
      https?://[\w./-]+          # https://github.com/o/r/pull/12
    | auto
    | [A-Za-z][\w.]*-[\w.*-]*    # dsr1-fp8-*; with its dash, it cannot be a word such as `no` or `null`
    """,
    re.ASCII | re.VERBOSE,
)
# Characters that JSON leaves as they are, but that YAML takes for line breaks or does not allow.
_UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# What a key loses when it names a file, such as the `*` of `dsr1-*`.
_UNSAFE_IN_FILE_NAME = re.compile(r"[^\w.-]+")

_MOST_KEY_CHARACTERS_IN_NAME = 80
_DIGEST_CHARACTERS_IN_NAME = 6


def mapping_text(fields: Mapping[str, Any]) -> str:
    """An entry's fields as YAML. Each is a list of texts, a text, a number or a switch."""
    lines = []
    for name in sorted(fields, key=_place_of_field):
        value = fields[name]
        if isinstance(value, list):
            lines.append(f"{name}:")
            lines += [f"  - {_yaml_scalar(item)}" for item in value]
        elif isinstance(value, str):
            lines.append(f"{name}: {_yaml_scalar(value)}")
        else:
            lines.append(f"{name}: {json.dumps(value)}")
    return "\n".join(lines) + "\n"


def entry_text(fields: Mapping[str, Any]) -> str:
    """The same in the form of a list item."""
    return "- " + mapping_text(fields).replace("\n", "\n  ").removesuffix("  ")


def _place_of_field(name: str) -> int:
    return {"config-keys": -2, "retired-keys": -1, "description": 1, "pr-link": 2}.get(name, 0)


def _yaml_scalar(text: str) -> str:
    """Any text as one line of YAML that reads back as that text."""
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    # A command-line argument can hold bytes that are not UTF-8. Each becomes a question mark.
    valid_text = text.encode(errors="replace").decode()
    # A JSON string is a YAML string too, once the unsafe characters are escaped.
    quoted = json.dumps(valid_text, ensure_ascii=False)
    return _UNSAFE_IN_YAML.sub(_unicode_escape, quoted)


def _unicode_escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"


def add_entry(project: Project, text: str, *, fragment: bool = False) -> str:
    """Append the text of one entry to the changelog, or write it as a fragment. Returns the file that was written."""
    [block] = split_into_blocks("the new entry", SavedText(text)).blocks
    if not fragment:
        _append_to_changelog(project, [block])
        return project.changelog_file

    folder = fragment_folder(project.changelog_file)
    first_key = block.data["config-keys"][0]
    path = f"{folder}/{_fragment_name(first_key, text)}"
    write_atomically(project.root / path, text)
    return path


def _fragment_name(key: str, text: str) -> str:
    """A name such as `2026-03-01-dsr1-fp8-3fa9c2.yaml`.

    The date keeps the files in order. The digest keeps apart two entries of one day for the same config.
    """
    safe_key = _UNSAFE_IN_FILE_NAME.sub("", key)[:_MOST_KEY_CHARACTERS_IN_NAME]
    short_digest = digest(text)[:_DIGEST_CHARACTERS_IN_NAME]
    return f"{date.today()}-{safe_key}-{short_digest}.yaml"


def fold(project: Project) -> list[str]:
    """Move the entries of all fragment files into the changelog, and delete the files. Returns their paths.

    The entries stay the same, so nothing is planned for them again.
    """
    paths = project.fragment_files
    blocks = []
    for blocks_of_file in each(lambda path: _fragment_blocks(project, path), paths):
        blocks.extend(blocks_of_file)

    if blocks:
        _append_to_changelog(project, blocks)
    for path in paths:
        (project.root / path).unlink()
    return paths


def _fragment_blocks(project: Project, path: str) -> list[Block]:
    """The entries of a fragment file. The comments at its top go with the first, so that folding keeps them."""
    header, blocks = split_into_blocks(path, _read(project, path))
    if not blocks:
        return []

    comments = ""
    for line in header.splitlines():
        if line.lstrip().startswith("#"):
            comments += f"{line}\n"

    first, *others = blocks
    return [Block(first.data, comments + first.text), *others]


def _append_to_changelog(project: Project, blocks: list[Block]) -> None:
    file = project.changelog_file
    extended = append_blocks(file, _read(project, file), blocks)
    write_atomically(project.root / file, bytes(extended))


def _read(project: Project, path: str) -> SavedText:
    """A missing file reads as an empty one."""
    data = project.tree.read(path) or b""
    return SavedText.of(data, path)
