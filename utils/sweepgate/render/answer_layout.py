"""An answer as text for the terminal and as Markdown. Both have the same words, in the same order."""

import re
from collections.abc import Mapping

from sweepgate.render.answer import Answer
from sweepgate.render.answer_lines import Line
from sweepgate.render.tables import Table, markdown_folds, plain_within

# Of each piece of Markdown. An answer has a few dozen pieces at most, so it always fits into a comment.
_MOST_BYTES = 900
# What can stand between backticks without ending them, or passing for one of a comment's hidden markers.
_HARMLESS_CODE = re.compile(r"[^`<\n\r]+")


def answer_text(answer: Answer) -> str:
    """Nothing is wrapped, so that ids and commands can be copied and searched for."""
    lines = [answer.sentence]
    for line in answer.lines:
        lines.append(f"  {line}")
        lines += [f"    {label}: {text}" for label, text in _evidence(line).items()]
    return "\n".join([*lines, *_closing_sentences(answer)])


def answer_markdown(answer: Answer) -> str:
    items = []
    for line in answer.lines:
        subject = f"{_code(line.subject)}: " if line.subject else ""
        items.append(f"- **{line.label}:** {subject}{_plain(line.text)}")
        items += [f"  - {label}: {_code(text)}" for label, text in _evidence(line).items()]
    closing = " ".join(_plain(sentence) for sentence in _closing_sentences(answer))
    paragraphs = [f"## Verdict: {answer.verdict}", _plain(answer.summary), "\n".join(items), closing]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def markdown_page(answer: Answer, curves: Table, details: Mapping[str, Table]) -> str:
    """The answer, the short table, and the rest folded away."""
    parts = [answer_markdown(answer), curves.markdown() if curves.rows else "", markdown_folds(details)]
    return "\n\n".join(part for part in parts if part)


def _evidence(line: Line) -> dict[str, str]:
    evidence = {"The log says": line.quote, "Log": line.log, "Reproduce": line.command}
    return {label: text for label, text in evidence.items() if text}


def _closing_sentences(answer: Answer) -> list[str]:
    return [sentence for sentence in (answer.baseline, answer.cost, *answer.caveats) if sentence]


def _plain(text: str) -> str:
    return plain_within(text, _MOST_BYTES)


def _code(text: str) -> str:
    if _HARMLESS_CODE.fullmatch(text) and len(text.encode()) <= _MOST_BYTES:
        return f"`{text}`"
    return _plain(text)
