"""The options of a script's `client` verb."""

from dataclasses import dataclass, fields
from pathlib import Path

from sweepgate.base.arguments import TextParser
from sweepgate.base.files import digest
from sweepgate.base.findings import InputError
from sweepgate.base.redaction import is_secret
from sweepgate.launch.load import Load, add_load_options
from sweepgate.launch.recording import Recording
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Point


@dataclass(frozen=True)
class Client:
    load: Load
    health_route: str
    probe: bool


def _parser() -> TextParser:
    parser = TextParser(prog="client", allow_abbrev=False)
    add_load_options(parser)
    parser.add_argument("--served-model")
    parser.add_argument("--health", default="/health")
    parser.add_argument("--no-probe", action="store_true")
    return parser


_PARSER = _parser()


def client_for(curve: Curve, task: Point, recording: Recording, root: Path) -> Client:
    """The load still lacks its URL."""
    try:
        args = _PARSER.parse_args(recording.client)
        if args.api_key_env and not is_secret(args.api_key_env, "a long value"):
            raise ValueError("to be kept out of logs, the key's variable must end in _API_KEY or _TOKEN")
    except ValueError as error:
        remedy = "docs/launch-scripts.md lists the options."
        raise InputError(recording.client_place.error("script-syntax", f"client: {error}", remedy)) from None
    options = {field.name: getattr(args, field.name) for field in fields(Load) if hasattr(args, field.name)}
    tokenizer = args.tokenizer or curve.model
    options["tokenizer"] = str(root / tokenizer) if (root / tokenizer).exists() else tokenizer
    options["num_prompts"] = args.num_prompts or max(10 * task.conc, 16 if curve.workers else 1)
    # Each point has its own prompts, so none finds another's in a cache; and the same ones in every run.
    seed = int(digest([curve.workload.name, task.conc])[:8], 16)
    load = Load("", args.served_model or curve.model, curve.isl, curve.osl, task.conc, seed=seed, **options)
    return Client(load, args.health, probe=not args.no_probe)
