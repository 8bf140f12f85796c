"""Measures one point: prompts, warm-up, then a timed closed loop."""

import math
import os
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import to_json

from sweepgate.launch.load import Load
from sweepgate.measure.batch import Batch, send_batch
from sweepgate.measure.endpoint import ROUTES, Endpoint
from sweepgate.measure.metrics import summarise
from sweepgate.measure.prompts import Prompt, make_prompts
from sweepgate.measure.tokenizer import Tokenizer, load_tokenizer
from sweepgate.results.loads.fixed_length import FixedLengthResult

# Called with the phase, and then as `batch.Watch` is.
PhaseWatch = Callable[[str, int, int, bool], None]

# Ways to ask for a reply of full length. `transformers serve` refuses the usual one by name.
_FULL_LENGTH: tuple[dict[str, Any], ...] = ({"ignore_eos": True}, {"generation_config": '{"eos_token_id": -1}'})
_SLOTS_PER_PROCESS = 256
_COMFORTABLE_CPU_SHARE = 0.4


def tokenizer_for(load: Load) -> Tokenizer | None:
    return None if load.no_tokenizer else load_tokenizer(load.tokenizer or load.model)


def measure(load: Load, watch: PhaseWatch = lambda *_: None) -> FixedLengthResult:
    """InferenceX's raw result, plus `failed`, `valid` and the reasons."""
    endpoint, tokenizer = Endpoint.parse(load.url, load.api_key_env), tokenizer_for(load)
    seed = secrets.randbits(32) if load.seed is None else load.seed
    workload = make_prompts(load, tokenizer, seed)
    dialects = list(_FULL_LENGTH)

    def send(phase: str, prompts: list[Prompt], processes: int) -> Batch:
        encoded = {id(prompt): prompt for prompt in prompts}
        requests = {key: _request(endpoint, load, prompt, dialects[0]) for key, prompt in encoded.items()}
        in_order = [(requests[id(prompt)], prompt.max_tokens) for prompt in prompts]
        batch = send_batch(endpoint, in_order, load.conc, processes, partial(watch, phase))
        if len(dialects) > 1 and all(
            o.failure in ("HTTP 400", "HTTP 422") and "ignore_eos" in o.detail for o in batch.outcomes
        ):
            del dialects[0]
            return send(phase, prompts, processes)
        return batch

    needed = math.ceil(load.conc / _SLOTS_PER_PROCESS)
    if warmups := 2 * load.conc if load.warmups is None else load.warmups:
        warm = send("warm-up", [workload.warmup] * warmups, load.processes or _affordable(needed))
        needed = max(needed, min(math.ceil(sum(warm.cpu_shares) / _COMFORTABLE_CPU_SHARE), load.conc // 8))
    batch = send("measure", workload.prompts, load.processes or _affordable(needed))
    for outcome in batch.outcomes:
        outcome.detail = endpoint.without_key(outcome.detail)
    return summarise(load, workload, batch, tokenizer, seed)


def _affordable(processes: int) -> int:
    """Half of the cores stay free for a server on the same machine."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(processes, cores // 2), 1)


def _request(endpoint: Endpoint, load: Load, prompt: Prompt, full_length: dict[str, Any]) -> bytes:
    fields = {"model": load.model, "temperature": 0.0, "max_tokens": prompt.max_tokens, **full_length}
    fields |= {"stream": True, "stream_options": {"include_usage": True}}
    if load.endpoint == "chat":
        fields["messages"] = [{"role": "user", "content": prompt.text}]
    else:
        fields["prompt"] = prompt.text
    body = to_json(fields)
    headers = {"Host": endpoint.authority, **endpoint.headers, "Content-Length": len(body), "Connection": "close"}
    lines = [f"POST {endpoint.prefix}{ROUTES[load.endpoint]} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body
