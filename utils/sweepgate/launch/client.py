"""The options of a script's `client` verb, and the load that they come to for one point."""

import argparse
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.arguments import TextParser, concurrency, tokens
from sweepgate.base.files import digest
from sweepgate.base.findings import COMMAND_LINE, InputError, Place
from sweepgate.base.ports import BLOCK_SIZE
from sweepgate.base.redaction import is_secret
from sweepgate.launch.load import Load, add_load_options
from sweepgate.launch.recording import Recording
from sweepgate.launch.replay import HARNESS_VARIABLE_PREFIX, Replay, add_replay_options, replay_from
from sweepgate.launch.traces import default_traces, traces_named
from sweepgate.launch.variables import DEFAULT_PORT
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Point
from sweepgate.plan.workloads.agentic import FAILED_SHARE_VARIABLE, FAST_VARIABLE

_PROMPTS_PER_CONNECTION = 10
_FEWEST_MULTI_NODE_PROMPTS = 16
_SEED_HEX_DIGITS = 8
_PORT_IN_URL = re.compile(r"\$PORT(?P<offset>[+-]\d+)?")


@dataclass(frozen=True)
class Client:
    """How to talk to a point's server."""

    # Its URL is empty, because the port is only chosen when the server starts.
    load: Load | Replay
    health_route: str
    # Whether to check that the server's output makes sense before anything is measured.
    probe: bool
    # An eval's requests in flight and its server's context length, where they are not the point's.
    eval_conc: int | None = None
    eval_context: int | None = None
    # Where the engines' metrics are, if not where the requests go. `metrics_urls_at` fills in their ports.
    metrics_urls: tuple[str, ...] = ()

    def metrics_urls_at(self, port: int) -> list[str]:
        """`port` is the script's real PORT."""

        def real_port(match: re.Match[str]) -> str:
            return str(port + int(match["offset"] or 0))

        return [_PORT_IN_URL.sub(real_port, url) for url in self.metrics_urls]


def _build_parser() -> TextParser:
    parser = TextParser(prog="client", allow_abbrev=False)
    add_load_options(parser)
    add_replay_options(parser)
    parser.add_argument("--served-model")
    parser.add_argument("--health", default="/health")
    parser.add_argument("--metrics-url", action="append", default=[])
    parser.add_argument("--no-probe", action="store_true")
    parser.add_argument("--eval-conc", type=concurrency)
    parser.add_argument("--eval-context", type=tokens)
    return parser


_PARSER = _build_parser()


def client_for(
    curve: Curve, task: Point, recording: Recording, root: Path, variables: Mapping[str, str] | None = None
) -> Client:
    """The client that the recorded script asks for. Raises InputError, at the script's line, for a bad option.

    `variables` are the script's. A site may have replaced its MODEL with a path.
    """
    options = _parse_options(recording)
    variables = variables or {}
    options.served_model = options.served_model or variables.get("MODEL") or curve.model
    options.tokenizer = _locate_tokenizer(options.tokenizer or curve.model, root)

    load: Load | Replay
    if curve.workload.has_sequence_lengths:
        load = _fixed_length_load(curve, task, options)
    else:
        # Of an unchanged script, the options already say all that its variables do.
        seen = {} if recording.hold else {**variables, **recording.launch.env}
        try:
            load = _replay(curve, task, options, root, recording.client_place, seen)
        except argparse.ArgumentTypeError as error:
            raise _option_error(recording, str(error)) from None
    return Client(
        load,
        health_route=options.health,
        probe=not options.no_probe,
        eval_conc=options.eval_conc,
        eval_context=options.eval_context,
        metrics_urls=tuple(_relative_to_port(url) for url in options.metrics_url),
    )


def _replay(
    curve: Curve, task: Point, options: argparse.Namespace, root: Path, place: Place, variables: Mapping[str, str]
) -> Replay:
    """The config's traces go before the script's, because the config is what labels the result."""
    if not variables.get("DURATION", "0").isdecimal():
        raise argparse.ArgumentTypeError(f"DURATION is `{variables['DURATION']}`, and not a whole number of seconds")
    options.duration = options.duration or curve.workload.seconds_asked_by(variables)
    if options.warmups is None and variables.get(FAST_VARIABLE) == "1":
        options.warmups = 1

    # InferenceX's scripts set up the harness by exporting its variables.
    exported = {name: value for name, value in variables.items() if name.startswith(HARNESS_VARIABLE_PREFIX)}
    exported.pop(FAILED_SHARE_VARIABLE, None)  # that of InferenceX's library, which every point has
    options.harness_env = sorted((exported | dict(options.harness_env)).items())

    name = curve.workload.traces or options.traces or variables.get("WEKA_LOADER_OVERRIDE")
    if curve.workload.traces:
        place = COMMAND_LINE  # a curve does not know its line; `check` gives that
    traces = traces_named(name or default_traces(curve.model_prefix), root, place)
    return replay_from(options, url="", model=options.served_model, conc=task.conc, traces=traces)


def _fixed_length_load(curve: Curve, task: Point, options: argparse.Namespace) -> Load:
    return Load(
        url="",
        model=options.served_model,
        isl=curve.isl,
        osl=curve.osl,
        conc=task.conc,
        num_prompts=options.num_prompts or _default_prompt_count(curve, task.conc),
        warmups=options.warmups,
        endpoint=options.endpoint,
        tokenizer=options.tokenizer,
        no_tokenizer=options.no_tokenizer,
        use_chat_template=options.use_chat_template,
        dsv4=options.dsv4,
        range_ratio=options.range_ratio,
        api_key_env=options.api_key_env,
        processes=options.processes,
        seed=_prompt_seed(curve, task.conc),
    )


def _parse_options(recording: Recording) -> argparse.Namespace:
    try:
        options = _PARSER.parse_args(recording.client)
    except ValueError as error:
        raise _option_error(recording, str(error)) from None
    if options.api_key_env and not is_secret(options.api_key_env, "a long value"):
        raise _option_error(recording, "to be kept out of logs, the key's variable must end in _API_KEY or _TOKEN")
    return options


def _relative_to_port(url: str) -> str:
    """A script that computes a port from $PORT did so with the dry run's, and a real run has another."""
    for offset in range(BLOCK_SIZE):
        url = re.sub(rf":{DEFAULT_PORT + offset}\b", f":$PORT+{offset}", url)
    return url


def _option_error(recording: Recording, message: str) -> InputError:
    remedy = "docs/launch-scripts.md lists the options."
    finding = recording.client_place.error("script-syntax", f"client: {message}", remedy)
    return InputError(finding)


def _default_prompt_count(curve: Curve, conc: int) -> int:
    prompts = _PROMPTS_PER_CONNECTION * conc
    if curve.workers:
        return max(prompts, _FEWEST_MULTI_NODE_PROMPTS)
    return prompts


def _locate_tokenizer(name: str, root: Path) -> str:
    """A name is a path in the checkout if there is one, and otherwise a hub id."""
    path = root / name
    if os.path.exists(path):  # which, unlike `path.exists`, takes a name of any length
        return str(path)
    return name


def _prompt_seed(curve: Curve, conc: int) -> int:
    """A seed that is the same in every run of a point, and differs between the points of a curve.

    Points share a server, so with equal prompts a later point would find an earlier one's in the prefix cache.
    """
    hexadecimal = digest([curve.workload.name, conc])
    return int(hexadecimal[:_SEED_HEX_DIGITS], 16)
