"""A few seconds that tell a working model from a healthy server that emits garbage."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from sweepgate.measure.endpoint import UNEXPECTED_JSON, Endpoint, Response, completion_route

# Each text, and a word that must be in its continuation. Even a model of 135M parameters gets these right.
_QUESTIONS = {
    "The capital of France is": "paris",
    "1, 2, 3, 4, 5, 6,": "7",
    "Sunday, Monday, Tuesday,": "wednesday",
    "red green blue red green blue red green": "blue",
}
# A chat model needs room for a preamble, or to think.
_CHAT_TOKENS = 128
_COMPLETION_TOKENS = 8
_TEXT_FIELDS = ("reasoning_content", "reasoning", "content", "text")

# How much the evidence quotes.
_QUOTED_ANSWERS = 2
_QUOTED_ANSWER_CHARACTERS = 40
_QUOTED_ERROR_CHARACTERS = 200


class Probe(NamedTuple):
    # None if the server answered none of the requests, which says nothing about its model.
    sane: bool | None
    # What the server said, for a message.
    evidence: str


def probe(endpoint: Endpoint, model: str, *, chat: bool, timeout: float) -> Probe:
    """Have the model continue a few trivial texts.

    One right answer is enough. This looks for a broken model, not a weak one.
    """
    responses = _ask_all(endpoint, model, chat, timeout)
    answers = {}
    for question, response in zip(_QUESTIONS, responses, strict=True):
        if response.status == 200:
            answers[question] = _text_of(response.text)
    if not answers:
        first = responses[0]
        return Probe(None, f"HTTP {first.status}: {first.text[:_QUOTED_ERROR_CHARACTERS]}")

    sane = False
    quotes = []
    for question, answer in answers.items():
        if _QUESTIONS[question] in answer.lower():
            sane = True
        quotes.append(f"{question!r} gave {answer[:_QUOTED_ANSWER_CHARACTERS]!r}")
    return Probe(sane, "; ".join(quotes[:_QUOTED_ANSWERS]))


def _ask_all(endpoint: Endpoint, model: str, chat: bool, timeout: float) -> list[Response]:
    """Ask all questions at once. The responses are in the order of the questions."""

    def ask(question: str) -> Response:
        request: dict[str, Any] = {"model": model, "temperature": 0}
        if chat:
            request["messages"] = [{"role": "user", "content": f"Continue this text: {question}"}]
            request["max_tokens"] = _CHAT_TOKENS
        else:
            request["prompt"] = question
            request["max_tokens"] = _COMPLETION_TOKENS
        return endpoint.call(completion_route(chat=chat), request, timeout)

    pool = ThreadPoolExecutor(len(_QUESTIONS))
    try:
        return list(pool.map(ask, _QUESTIONS))
    finally:
        pool.shutdown(wait=False)  # an interrupt must not wait for a hung server


def _text_of(body: str) -> str:
    """All that the model wrote, reasoning included: in a whole reply, or in a stream if one is sent regardless."""
    events = [line.removeprefix("data:") for line in body.splitlines() if line.startswith("data:")]
    text = ""
    for document in events or [body]:
        with suppress(*UNEXPECTED_JSON):
            choice = json.loads(document)["choices"][0]
            fields = choice.get("message") or choice.get("delta") or choice
            for name in _TEXT_FIELDS:
                text += str(fields.get(name) or "")
    return text
