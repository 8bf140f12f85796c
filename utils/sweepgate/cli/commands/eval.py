import argparse
import json
import tempfile
from pathlib import Path

from sweepgate.base.arguments import concurrency, natural, positive, share, tokens
from sweepgate.base.files import require_writable, write_json
from sweepgate.base.findings import usage_error
from sweepgate.cli.console import say
from sweepgate.cli.terminal import TerminalProgress, add_format, print_json, print_table
from sweepgate.config.master import Accuracy
from sweepgate.measure.accuracy import EvalError, evaluate, local_questions, require_lm_eval
from sweepgate.measure.endpoint import Endpoint
from sweepgate.render.results import score_table

EXAMPLES = (
    "sweepgate eval --url http://127.0.0.1:8000 --threshold 0.92 --tolerance 0.08",
    "sweepgate eval --url http://127.0.0.1:8000 --data questions.jsonl --questions 100 --output score.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--url", required=True, help="an OpenAI-style server")
    add("--model", help="the name that requests carry (default: the server's first)")
    add("--task", help="an lm-eval task that generates its answers (default: gsm8k)")
    add("--data", metavar="PATH", help="a GSM8K-style JSONL file, or a folder with test.jsonl and train.jsonl")
    add("--questions", type=positive, metavar="N", help="ask only the first so many")
    add("--shots", type=natural, metavar="N", help="examples in each prompt (default: the task's)")
    add("--max-tokens", type=tokens, metavar="N", help="the longest answer (default: from the server's context)")
    add("--threshold", type=share, metavar="X", help="the expected score (default: no gate on the score)")
    add("--tolerance", type=share, metavar="X", help="the allowance below the threshold (default: 0)")
    add("--filter", choices=["strict", "flexible"], help="how answers are extracted (default: strict)")
    add("--conc", type=concurrency, default=32, metavar="N", help="requests in flight (default: 32)")
    add("--api-key-env", metavar="NAME", help="send the API key that this variable holds")
    add("--output", type=Path, metavar="FILE", help="write the score as JSON")
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    require_lm_eval()
    if args.data and args.task not in (None, "gsm8k"):
        raise usage_error("--data replaces the questions of gsm8k only", "Drop --task.")
    if args.data:
        local_questions(Path(args.data))
    if args.output:
        require_writable(args.output)
    given = {name: value for name in Accuracy.model_fields if (value := getattr(args, name, None)) is not None}
    endpoint, progress = Endpoint.parse(args.url, args.api_key_env), TerminalProgress()
    model, context = _served_model(endpoint, args.model)
    folder = Path(tempfile.mkdtemp(prefix="sweepgate-eval-"))
    progress.event(f"lm-eval's answers and log go to {folder}")
    try:
        score = evaluate(
            endpoint,
            model,
            Accuracy.model_construct(**given),
            conc=args.conc,
            context=context,
            folder=folder,
            watch=lambda answered: progress.status(f"{answered} answers"),
        )
    except EvalError as error:
        say(f"error: {error}")
        return 1
    if args.output:
        write_json(args.output, score.summary())
    if args.format == "json":
        print_json(score.summary())
    else:
        print_table(score_table({model: score}), args.format)
    progress.event(f"failed: {score.fault()}" if score.fault() else "passed")
    return int(bool(score.fault()))


def _served_model(endpoint: Endpoint, name: str | None) -> tuple[str, int]:
    """Its name and context length. A server that does not tell the length is taken to have a short one."""
    status, body = endpoint.call("/v1/models")
    try:
        served = next(item for item in json.loads(body)["data"] if name in (None, item["id"]))
        return served["id"], int(served.get("max_model_len") or 2048)
    except (ValueError, LookupError, TypeError, StopIteration):
        if name:
            return name, 2048
        problem = "names no model" if status else f"does not answer ({body})"
        raise usage_error(f"{endpoint.url}/v1/models {problem}", "Check --url, or pass --model.") from None
