"""A few seconds that tell a working model from a healthy server that emits garbage."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from sweepgate.measure.endpoint import ROUTES, Endpoint

# Even a model of 135M parameters continues these rightly.
_QUESTIONS = {
    "The capital of France is": "paris",
    "1, 2, 3, 4, 5, 6,": "7",
    "Sunday, Monday, Tuesday,": "wednesday",
    "red green blue red green blue red green": "blue",
}


class Probe(NamedTuple):
    # None if the server answered none of the requests, which says nothing about its model.
    sane: bool | None
    evidence: str


def probe(endpoint: Endpoint, model: str, *, chat: bool, timeout: float) -> Probe:
    """One right answer is enough. This looks for a broken model, not a weak one."""

    def ask(question: str) -> tuple[int, str]:
        messages = [{"role": "user", "content": f"Continue this text: {question}"}]
        asked = {"messages": messages, "max_tokens": 128} if chat else {"prompt": question, "max_tokens": 8}
        status, body = endpoint.call(
            ROUTES["chat" if chat else "completions"], {"model": model, "temperature": 0, **asked}, timeout
        )
        return status, _text_of(body) if status == 200 else body

    pool = ThreadPoolExecutor(len(_QUESTIONS))
    try:
        replies = dict(zip(_QUESTIONS, pool.map(ask, _QUESTIONS), strict=True))
    finally:
        pool.shutdown(wait=False)  # an interrupt must not wait for a hung server
    answers = {question: text for question, (status, text) in replies.items() if status == 200}
    if not answers:
        return Probe(None, "HTTP {}: {:.200}".format(*next(iter(replies.values()))))
    sane = any(_QUESTIONS[question] in text.lower() for question, text in answers.items())
    return Probe(sane, "; ".join(f"{question!r} gave {text[:40]!r}" for question, text in list(answers.items())[:2]))


def _text_of(body: str) -> str:
    """Of a whole reply, or of a stream if the server sends one regardless."""
    pieces = []
    for part in [line[5:] for line in body.splitlines() if line.startswith("data:")] or [body]:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            choice = json.loads(part)["choices"][0]
            fields = choice.get("message") or choice.get("delta") or choice
            pieces += [str(fields.get(name) or "") for name in ("reasoning_content", "reasoning", "content", "text")]
    return "".join(pieces)
