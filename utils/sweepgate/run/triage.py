"""The earliest real cause in a log. The last line is usually only a consequence."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from sweepgate.config.document import parse
from sweepgate.config.model import validate_document
from sweepgate.config.settings import Settings
from sweepgate.config.signatures import Signature
from sweepgate.results.records import Diagnosis

_TAIL_LINES = 5
_QUOTED_CHARACTERS = 500
_QUOTED_CHARACTERS_IN_A_MESSAGE = 300


def triage(lines: Iterable[tuple[int, str]], extra: Sequence[Signature] = (), *, starting: bool = False) -> Diagnosis:
    """Diagnose a log, given as numbered lines, by the first line that matches a known cause.

    `extra` signatures are tried before the built-in ones. `starting` says that the server had not yet been healthy.
    Without such a line the cause stays unknown, and the diagnosis holds the log's tail. It then quotes the first
    known consequence, which is close to where things went wrong, or else the last line.
    """
    matcher = _Matcher([*extra, *_built_in()])
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    first_consequence = None
    for number, line in lines:
        quote = line[:_QUOTED_CHARACTERS]
        tail.append(quote)
        signature = matcher.signature_of(line)
        if not signature:
            continue
        if signature.kind in ("cause", "invalidates"):
            return _known_cause(signature, number, quote, starting)
        if signature.kind == "consequence" and not first_consequence:
            first_consequence = (number, quote)

    if first_consequence:
        number, quote = first_consequence
        return Diagnosis(line=number, quote=quote, tail=tuple(tail))
    if tail:
        return Diagnosis(quote=tail[-1], tail=tuple(tail))
    return Diagnosis()


def invalidation(lines: Iterable[tuple[int, str]], extra: Sequence[Signature] = ()) -> str | None:
    """Why a result that looks fine must not be used, if the log says so."""
    invalidating = [signature for signature in (*extra, *_built_in()) if signature.kind == "invalidates"]
    matcher = _Matcher(invalidating)
    for _, line in lines:
        signature = matcher.signature_of(line)
        if signature:
            explanation = signature.meaning or signature.cause
            return f"{explanation}: {line[:_QUOTED_CHARACTERS_IN_A_MESSAGE]}"
    return None


def _known_cause(signature: Signature, line_number: int, quote: str, starting: bool) -> Diagnosis:
    retry = signature.retry
    if starting and signature.retry_at_start:
        retry = signature.retry_at_start
    return Diagnosis(
        cause=signature.cause,
        meaning=signature.meaning,
        retry=retry,
        out_of_memory=signature.out_of_memory,
        line=line_number,
        quote=quote,
    )


class _Matcher:
    """Signatures with their patterns compiled. Where several match a line, the earliest wins."""

    def __init__(self, signatures: list[Signature]) -> None:
        self._patterns = []
        for signature in signatures:
            for pattern in signature.match:
                self._patterns.append((re.compile(pattern), signature))

    def signature_of(self, line: str) -> Signature | None:
        for pattern, signature in self._patterns:
            if pattern.search(line):
                return signature
        return None


@cache
def _built_in() -> tuple[Signature, ...]:
    """They are written as a user would write them in the settings."""
    file = Path(__file__).with_name("signatures.yaml")
    document = parse(file.name, file.read_bytes())
    return validate_document(Settings, document).signatures
