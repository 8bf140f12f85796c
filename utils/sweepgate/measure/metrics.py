"""From outcomes to InferenceX's raw result, with a verdict on whether its numbers can be used."""

from collections import Counter
from datetime import datetime
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweepgate.launch.load import Load
from sweepgate.measure.batch import Batch
from sweepgate.measure.prompts import PromptSet
from sweepgate.measure.stream import RequestRecord
from sweepgate.measure.tokenizer import Tokenizer
from sweepgate.results.loads.fixed_length import TOKEN_ALLOWANCE, FailedRequests, FixedLengthResult, Latency
from sweepgate.results.metrics import Distribution

# Tokens per request, on average, that a chat template which we cannot see may add.
UNSEEN_TEMPLATE_ALLOWANCE = 96
BUSY_CPU_SHARE = 0.8
BUSY_LAG_MS = 50


def summarise(
    load: Load, prompts: PromptSet, batch: Batch, tokenizer: Tokenizer | None, seed: int
) -> FixedLengthResult:
    """What was not measured is absent."""
    good = [outcome for outcome in batch.outcomes if not outcome.failure]
    start, end = min(o.sent for o in batch.outcomes), max(o.ended for o in batch.outcomes)
    inputs = [prompts.prompts[o.index].tokens if tokenizer else o.prompt_tokens for o in batch.outcomes]
    result = FixedLengthResult(
        version=1,
        date=datetime.now().strftime("%Y%m%d-%H%M%S"),
        api="openai-chat" if load.endpoint == "chat" else "openai",
        model=load.model,
        tokenizer=tokenizer and tokenizer.name,
        seed=seed,
        planned=len(prompts.prompts),
        concurrency=load.conc,
        input_range=[max(int(load.isl * load.range_ratio), 1), load.isl],
        output_range=[max(int(load.osl * load.range_ratio), 1), load.osl],
        chat_template=prompts.templated,
        seconds=end - start,
        start_time=start + batch.unix_minus_clock,
        end_time=end + batch.unix_minus_clock,
        sent=len(batch.outcomes),
        completed=len(good),
        failed=len(batch.outcomes) - len(good),
        failures=_failures(batch.outcomes),
        input_lengths=inputs,
        server_input_lengths=[outcome.prompt_tokens for outcome in batch.outcomes],
        output_lengths=[0 if o.failure else o.output_tokens for o in batch.outcomes],
        client=_client(batch),
    )
    if good:
        result = result.model_copy(update=_totals(good, [inputs[o.index] for o in good], end - start))
    result = result.with_latencies(_latencies(good, batch) if good else {})
    result = result.judged(result.too_many_failed() + _mislabelled(good, prompts))
    return result.model_copy(update={"notes": prompts.notes + _doubts(result, good, tokenizer)})


def _failures(outcomes: list[RequestRecord]) -> list[FailedRequests]:
    examples = {outcome.failure: outcome.detail[:300] for outcome in reversed(outcomes)}
    counts = Counter(outcome.failure for outcome in outcomes if outcome.failure)
    return [FailedRequests(reason, count, examples[reason]) for reason, count in counts.most_common()]


def _totals(good: list[RequestRecord], inputs: list[int | None], duration: float) -> dict[str, float]:
    output = sum(outcome.output_tokens for outcome in good)
    totals = {"output_tokens": output, "requests_per_second": len(good) / duration}
    totals["output_tokens_per_second"] = output / duration
    if None not in inputs:
        totals["input_tokens"] = sum(filter(None, inputs))
        totals["total_tokens_per_second"] = (totals["input_tokens"] + output) / duration
    if cached := [outcome.cached_tokens for outcome in good if outcome.cached_tokens is not None]:
        totals["cached_tokens"] = sum(cached)
    return totals


def _latencies(good: list[RequestRecord], batch: Batch) -> dict[Latency, Distribution]:
    # A reply that came in one read has no measurable time per token.
    streamed = [o for o in good if o.output_tokens > 1 and o.last > o.first]
    samples: dict[Latency, NDArray[Any]] = {
        "ttft": np.array([o.first - o.sent for o in good]),
        "tpot": np.array([(o.last - o.first) / (o.output_tokens - 1) for o in streamed]),
        "itl": np.frombuffer(batch.gaps, np.float32),
        "e2el": np.array([o.last - o.sent for o in good]),
    }
    return {
        name: Distribution({statistic: 1000 * float(value) for statistic, value in _statistics(seconds).items()})
        for name, seconds in samples.items()
        if len(seconds)
    }


def _statistics(sample: NDArray[Any]) -> dict[str, Any]:
    """Copies nothing, as there is one value per token. It reorders the sample."""
    mean = sample.mean(dtype=np.float64)
    squares = sum(((sample[at : at + 8192] - mean) ** 2).sum() for at in range(0, len(sample), 8192))
    median, p90, p99, p999 = np.percentile(sample, [50, 90, 99, 99.9], overwrite_input=True)
    return {
        "mean": mean,
        "median": median,
        "std": (squares / len(sample)) ** 0.5,
        "p90": p90,
        "p99": p99,
        "p99.9": p999,
    }


def _client(batch: Batch) -> dict[str, float]:
    client = {"processes": len(batch.cpu_shares), "cpu_share": max(batch.cpu_shares)}
    if batch.lags:
        client |= {"mean_lag_ms": 1000 * fmean(batch.lags), "max_lag_ms": 1000 * max(batch.lags)}
    return client


def _mislabelled(good: list[RequestRecord], workload: PromptSet) -> list[str]:
    extra = UNSEEN_TEMPLATE_ALLOWANCE if workload.unseen_template else 0
    kinds = {
        "prompt": ([(o.prompt_tokens, workload.prompts[o.index].tokens) for o in good if o.prompt_tokens], extra),
        "output": ([(o.output_tokens, workload.prompts[o.index].max_tokens) for o in good], 0),
    }
    reasons = []
    for kind, (pairs, more) in kinds.items():
        if pairs and fmean(max(asked - seen, seen - asked - more, 0) for seen, asked in pairs) > TOKEN_ALLOWANCE:
            seen, asked = (fmean(column) for column in zip(*pairs, strict=True))
            reasons.append(f"the server counted {seen:,.0f} {kind} tokens a request where {asked:,.0f} were meant")
    return reasons


def _doubts(result: FixedLengthResult, good: list[RequestRecord], tokenizer: Tokenizer | None) -> list[str]:
    notes, client = [], result.client
    if result.window.seconds > 1 and (
        client["cpu_share"] > BUSY_CPU_SHARE or client.get("mean_lag_ms", 0) > BUSY_LAG_MS
    ):
        busy = f"{client['cpu_share']:.0%} of a core, {client.get('mean_lag_ms', 0):.0f} ms lag"
        notes.append(f"the client was a bottleneck ({busy}), so latencies are overstated; give it more cores")
    texts = [(outcome.text, outcome.output_tokens) for outcome in good if outcome.text is not None]
    visible = sum(tokenizer.count(text) if tokenizer else max(len(text.split()), len(text) // 4) for text, _ in texts)
    if 2 * visible < (claimed := sum(tokens for _, tokens in texts)):
        notes.append(f"the text of sampled replies holds about {visible} tokens where the server counted {claimed}")
    if 10 * (result.cached_tokens or 0) > (float("inf") if result.input_tokens is None else result.input_tokens):
        notes.append(f"{result.cached_tokens} prompt tokens came from the server's prefix cache")
    if good and result.input_tokens is None:
        notes.append("the server does not count prompt tokens, so total throughput is unknown; use a tokenizer")
    return notes
