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


@cache
def _built_in() -> tuple[Signature, ...]:
    file = Path(__file__).with_name("signatures.yaml")
    return validate_document(Settings, parse(file.name, file.read_bytes())).signatures


def triage(lines: Iterable[tuple[int, str]], extra: Sequence[Signature] = (), *, starting: bool = False) -> Diagnosis:
    """`extra` signatures come before the built-in ones. Unknown stays unknown, with the log's tail."""
    patterns = [(re.compile(pattern).search, s) for s in (*extra, *_built_in()) for pattern in s.match]
    tail: deque[str] = deque(maxlen=5)
    clue = None
    for number, line in lines:
        signature = next((signature for search, signature in patterns if search(line)), None)
        if signature and signature.kind in ("cause", "invalidates"):
            return Diagnosis(
                cause=signature.cause,
                meaning=signature.meaning,
                retry=(signature.retry_at_start if starting else None) or signature.retry,
                out_of_memory=signature.out_of_memory,
                line=number,
                quote=line[:500],
            )
        if signature and signature.kind == "consequence":
            clue = clue or (number, line[:500])
        tail.append(line[:500])
    return Diagnosis(line=clue and clue[0], quote=clue[1] if clue else tail[-1] if tail else None, tail=tuple(tail))


def invalidation(lines: Iterable[tuple[int, str]], extra: Sequence[Signature] = ()) -> str | None:
    """Why a result that looks fine must not be used, if the log says so."""
    patterns = [(re.compile(p).search, s) for s in (*extra, *_built_in()) if s.kind == "invalidates" for p in s.match]
    return next(
        (f"{s.meaning or s.cause}: {line[:300]}" for _, line in lines for search, s in patterns if search(line)), None
    )
