"""The options of a script's `client` verb."""

from dataclasses import dataclass, fields

from sweepgate.arguments import TextParser
from sweepgate.files import digest
from sweepgate.findings import InputError
from sweepgate.measure.options import Load, add_load_options
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Point
from sweepgate.run.dry_run import Recording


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


def client_for(curve: Curve, task: Point, recording: Recording) -> Client:
    """The load still lacks its URL."""
    try:
        args = _PARSER.parse_args(recording.client)
    except ValueError as error:
        remedy = "docs/launch-scripts.md lists the options."
        raise InputError(recording.client_place.error("script-syntax", f"client: {error}", remedy)) from None
    options = {field.name: getattr(args, field.name) for field in fields(Load) if hasattr(args, field.name)}
    options["tokenizer"] = args.tokenizer or curve.model
    options["num_prompts"] = args.num_prompts or max(10 * task.conc, 16 if curve.workers else 1)
    # Each point has its own prompts, so none finds another's in a cache; and the same ones in every run.
    seed = int(digest([curve.workload, task.conc])[:8], 16)
    load = Load("", args.served_model or curve.model, curve.isl, curve.osl, task.conc, seed=seed, **options)
    return Client(load, args.health, probe=not args.no_probe)
