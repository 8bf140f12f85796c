"""Adding entries, and folding single-file entries into the changelog."""

import json
import re
from collections.abc import Sequence
from datetime import date

from sweepgate.base.files import digest, write_atomically
from sweepgate.base.findings import each
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.blocks import Block, append_blocks, blocks_of
from sweepgate.config.project import Project, fragment_folder


def entry_text(keys: Sequence[str], description: Sequence[str], link: str) -> str:
    def items(texts: Sequence[str]) -> str:
        return "".join(f"    - {_scalar(text)}\n" for text in texts)

    return f"- config-keys:\n{items(keys)}  description:\n{items(description)}  pr-link: {_scalar(link)}\n"


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"https?://[\w./-]+|auto|[A-Za-z][\w.]*-[\w.*-]*", text, re.ASCII)
    # A JSON string is a YAML one, but for the characters that YAML takes for line breaks or does not allow.
    quoted = json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
    return (
        text if plain else re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", quoted)
    )


def add_entry(project: Project, text: str, *, fragment: bool = False) -> str:
    """Returns the file that was written."""
    _, [block] = blocks_of("the new entry", SavedText(text))
    if not fragment:
        _append(project, [block])
        return project.changelog_file
    stem = re.sub(r"[^\w.-]+", "", block.data["config-keys"][0])[:80]
    name = f"{fragment_folder(project.changelog_file)}/{date.today()}-{stem}-{digest(text)[:6]}.yaml"
    write_atomically(project.git.root / name, text)
    return name


def fold(project: Project) -> list[str]:
    """The entries stay the same, so nothing is planned for them again. Returns the files that were folded."""
    names = project.fragment_files
    read = each(lambda name: blocks_of(name, SavedText.of(project.tree.read(name) or b"", name)), names)
    blocks = []
    for header, its_blocks in read:
        comments = "".join(f"{line}\n" for line in header.splitlines() if line.lstrip().startswith("#"))
        blocks += [Block(block.data, comments * (index == 0) + block.text) for index, block in enumerate(its_blocks)]
    if blocks:
        _append(project, blocks)
    for name in names:
        (project.git.root / name).unlink()
    return names


def _append(project: Project, blocks: list[Block]) -> None:
    saved = SavedText.of(project.tree.read(project.changelog_file) or b"", project.changelog_file)
    write_atomically(
        project.git.root / project.changelog_file, bytes(append_blocks(project.changelog_file, saved, blocks))
    )
