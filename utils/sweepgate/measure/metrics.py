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

MOST_FAILED_PERCENT = 5
# Per request, on average. Servers add a start token or a few; a chat template that we cannot see adds more.
TOKEN_ALLOWANCE = 8
UNSEEN_TEMPLATE_ALLOWANCE = 96
BUSY_CPU_SHARE = 0.8
BUSY_LAG_MS = 50


def summarise(load: Load, workload: PromptSet, batch: Batch, tokenizer: Tokenizer | None) -> dict[str, Any]:
    """What was not measured is absent."""
    good = [outcome for outcome in batch.outcomes if not outcome.failure]
    start, end = min(o.sent for o in batch.outcomes), max(o.ended for o in batch.outcomes)
    inputs = [workload.prompts[o.index].tokens if tokenizer else o.prompt_tokens for o in batch.outcomes]
    result: dict[str, Any] = {
        "version": 1,
        "date": datetime.now().strftime("%Y%m%d-%H%M%S"),
        "backend": "openai-chat" if load.endpoint == "chat" else "openai",
        "model_id": load.model,
        "tokenizer_id": tokenizer and tokenizer.name,
        "best_of": 1,
        "num_prompts": len(workload.prompts),
        "request_rate": "inf",
        "burstiness": 1.0,
        "max_concurrency": load.conc,
        "input_len_range": [max(int(load.isl * load.range_ratio), 1), load.isl],
        "output_len_range": [max(int(load.osl * load.range_ratio), 1), load.osl],
        "chat_template": workload.templated,
        "duration": end - start,
        "benchmark_start_time_unix": start + batch.unix_minus_clock,
        "benchmark_end_time_unix": end + batch.unix_minus_clock,
        "sent": len(batch.outcomes),
        "completed": len(good),
        "failed": len(batch.outcomes) - len(good),
        "failures": _failures(batch.outcomes),
        "request_goodput:": None,
        "input_lens": inputs,
        "server_input_lens": [outcome.prompt_tokens for outcome in batch.outcomes],
        "output_lens": [0 if o.failure else o.output_tokens for o in batch.outcomes],
        "client": _client(batch),
    }
    if good:
        result |= _totals(good, [inputs[o.index] for o in good], end - start) | _latencies(good, batch)
    result["invalid_reasons"] = too_many_failed(result) + _mislabelled(good, workload)
    result["valid"] = not result["invalid_reasons"]
    result["notes"] = workload.notes + _doubts(result, good, tokenizer)
    return result


def too_many_failed(result: dict[str, Any]) -> list[str]:
    sent, failed = result["num_prompts"], result["num_prompts"] - result["completed"]
    if 100 * failed <= MOST_FAILED_PERCENT * sent:
        return []
    causes = "; ".join(f"{f['count']} x {f['reason']}: {f['example']}" for f in result.get("failures", ()))
    return [f"{failed} of {sent} requests failed" + (f" ({causes})" if causes else "")]


def _failures(outcomes: list[RequestRecord]) -> list[dict[str, Any]]:
    examples = {outcome.failure: outcome.detail[:300] for outcome in reversed(outcomes)}
    counts = Counter(outcome.failure for outcome in outcomes if outcome.failure)
    return [{"reason": reason, "count": count, "example": examples[reason]} for reason, count in counts.most_common()]


def _totals(good: list[RequestRecord], inputs: list[int | None], duration: float) -> dict[str, float]:
    output = sum(outcome.output_tokens for outcome in good)
    totals = {"total_output_tokens": output, "request_throughput": len(good) / duration}
    totals["output_throughput"] = output / duration
    if None not in inputs:
        totals["total_input_tokens"] = sum(filter(None, inputs))
        totals["total_token_throughput"] = (totals["total_input_tokens"] + output) / duration
    if cached := [outcome.cached_tokens for outcome in good if outcome.cached_tokens is not None]:
        totals["total_cached_tokens"] = sum(cached)
    return totals


def _latencies(good: list[RequestRecord], batch: Batch) -> dict[str, float]:
    # A reply that came in one read has no measurable time per token.
    streamed = [o for o in good if o.output_tokens > 1 and o.last > o.first]
    samples = {
        "ttft": np.array([o.first - o.sent for o in good]),
        "tpot": np.array([(o.last - o.first) / (o.output_tokens - 1) for o in streamed]),
        "itl": np.frombuffer(batch.gaps, np.float32),
        "e2el": np.array([o.last - o.sent for o in good]),
    }
    return {
        f"{statistic}_{name}_ms": 1000 * float(value)
        for name, seconds in samples.items()
        if len(seconds)
        for statistic, value in _statistics(seconds).items()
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


def _doubts(result: dict[str, Any], good: list[RequestRecord], tokenizer: Tokenizer | None) -> list[str]:
    notes, client = [], result["client"]
    if result["duration"] > 1 and (client["cpu_share"] > BUSY_CPU_SHARE or client.get("mean_lag_ms", 0) > BUSY_LAG_MS):
        busy = f"{client['cpu_share']:.0%} of a core, {client.get('mean_lag_ms', 0):.0f} ms lag"
        notes.append(f"the client was a bottleneck ({busy}), so latencies are overstated; give it more cores")
    texts = [(outcome.text, outcome.output_tokens) for outcome in good if outcome.text is not None]
    visible = sum(tokenizer.count(text) if tokenizer else max(len(text.split()), len(text) // 4) for text, _ in texts)
    if 2 * visible < (claimed := sum(tokens for _, tokens in texts)):
        notes.append(f"the text of sampled replies holds about {visible} tokens where the server counted {claimed}")
    if 10 * result.get("total_cached_tokens", 0) > result.get("total_input_tokens", float("inf")):
        notes.append(f"{result['total_cached_tokens']} prompt tokens came from the server's prefix cache")
    if good and "total_input_tokens" not in result:
        notes.append("the server does not count prompt tokens, so total throughput is unknown; use a tokenizer")
    return notes
