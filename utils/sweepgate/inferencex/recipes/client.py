"""Translates a recipe's `benchmark` into the options of our own client, which measures in place of InferenceX's."""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import NamedTuple

from sweepgate.base.findings import Finding
from sweepgate.inferencex.recipes.blocks import RULE, USE_LAUNCHER, Block, without_nulls
from sweepgate.plan.curves import Curve

# By scenario: the script that starts InferenceX's own client.
_USUAL_CLIENTS = {"fixed-seq-len": "srt_fixed_sequence.sh", "agentic-coding": "srt_agentic.sh"}
_USUAL_CLIENT_FLAGS = ("--trust-remote-code", "--dsv4")

# The variables of InferenceX's client that are options of ours, and those that are options of the replay's harness.
_COMMON_OPTIONS = {"SERVED_MODEL_NAME": "--served-model", "TOKENIZER": "--tokenizer"}
_FIXED_LENGTH_OPTIONS = {"RANDOM_RANGE_RATIO": "--range-ratio"}
_REPLAY_OPTIONS = {"WEKA_LOADER_OVERRIDE": "--traces", "AIPERF_WARMUP_REQUESTS_PER_LANE": "--warmups"}
_HARNESS_OPTIONS = {
    "AIPERF_LIVE_FAILED_REQUEST_THRESHOLD": "--failed-request-threshold",
    "AIPERF_TRACE_IDLE_GAP_CAP_SECONDS": "--trace-idle-gap-cap-seconds",
    "AGENTIC_WARMUP_GRACE_PERIOD": "--warmup-grace-period",
    "AIPERF_BENCHMARK_GRACE_PERIOD": "--benchmark-grace-period",
    "AIPERF_MAX_CONTEXT_LENGTH": "--max-context-length",
    "AIPERF_EXTRA_INPUTS": "--extra-inputs",
}
_HARNESS_CHAT_TEMPLATE = "AIPERF_APPLY_CHAT_TEMPLATE"
_FIXED_CHAT_TEMPLATE = "USE_CHAT_TEMPLATE"
# It says whose metrics the server has, which we find out by ourselves.
_METRIC_PREFIX = "AIPERF_REQUIRED_SERVER_METRIC_PREFIX"
# Any other variable with this start is one of the harness's own.
_FOR_THE_HARNESS = re.compile(
    r"AIPERF_(?!FAILED_REQUEST_THRESHOLD|EXPERIMENTAL_FAST|SERVER_URL|SERVER_METRICS_URLS|UNSAFE_OVERRIDE|\w*_DIR$)\w+"
)


class ClientOptions(NamedTuple):
    # As a script would give them to the `client` verb.
    words: list[str]
    findings: list[Finding]


def client_options(recipe: Block, curve: Curve, labels: Collection[str], *, speculates: bool) -> ClientOptions:
    """`labels` are the variables that only say which points the variant is for."""
    benchmark = recipe.block("benchmark")
    words = _words_of_command(benchmark, curve)
    # Each variable is taken out as it is applied.
    env = without_nulls(benchmark.block("env"))
    for name in (*labels, _METRIC_PREFIX):
        env.pop(name, None)

    words += _take_options(env, _COMMON_OPTIONS)
    if curve.workload.has_sequence_lengths:
        words += _take_fixed_length_words(env, speculates)
    else:
        words += _take_replay_words(env)
    words += benchmark.words("client")

    findings = []
    for name in env:
        place = env.place_of(name)
        message = f"`benchmark.env.{name}` is not applied: sweepgate's client does not read it"
        findings.append(place.warning(RULE, message, "A variable for the server goes in `roles.agg.env`."))
    return ClientOptions(words, findings)


def _words_of_command(benchmark: Block, curve: Curve) -> list[str]:
    """Raises InputError for a recipe that asks for another load than the config's."""
    kind = benchmark.text("type")
    if kind not in (None, "custom"):
        raise benchmark.error("type", f"is `{kind}`, a benchmark that sweepgate does not run", USE_LAUNCHER)

    words = (benchmark.text("command") or "").split()
    if not words:
        return []
    if words[0] == "bash":
        del words[0]
    usual = _USUAL_CLIENTS[curve.workload.scenario]
    if not words or PurePath(words[0]).name != usual or not set(words[1:]) <= set(_USUAL_CLIENT_FLAGS):
        raise benchmark.error("command", f"is not just {usual}, for which sweepgate's client stands in", USE_LAUNCHER)
    return words[1:]


def _take_fixed_length_words(env: Block, speculates: bool) -> list[str]:
    words = _take_options(env, _FIXED_LENGTH_OPTIONS)
    # A draft model guesses well only on prompts of the form that it was trained on.
    if _take_switch(env, _FIXED_CHAT_TEMPLATE, default=speculates):
        words.append("--use-chat-template")
    return words


def _take_replay_words(env: Block) -> list[str]:
    words = ["--trust-remote-code", *_take_options(env, _REPLAY_OPTIONS)]  # InferenceX's replay always does

    harness_words = []
    for name, option in _HARNESS_OPTIONS.items():
        text = _take(env, name).strip()
        is_json = text.startswith("{")
        values = [text] if is_json else text.split()
        if values:
            harness_words += [option, *values]
    if _take_switch(env, _HARNESS_CHAT_TEMPLATE, default=False):
        harness_words.append("--apply-chat-template")
    words += [f"--harness-option={word}" for word in harness_words]

    for name in sorted(env):
        if _FOR_THE_HARNESS.fullmatch(name):
            words.append(f"--harness-env={name}={_take(env, name)}")
    return words


def _take_options(env: Block, options: dict[str, str]) -> list[str]:
    words = []
    for name, option in options.items():
        value = _take(env, name)
        if value:
            words.append(f"{option}={value}")
    return words


def _take_switch(env: Block, name: str, *, default: bool) -> bool:
    text = _take(env, name).lower()
    if text not in ("", "true", "false"):
        raise env.error(name, f"is `{text}`", "Write true or false.")
    return text == "true" if text else default


def _take(env: Block, name: str) -> str:
    """Empty if the variable is not set."""
    text = env.text(name) or ""
    env.pop(name, None)
    return text
