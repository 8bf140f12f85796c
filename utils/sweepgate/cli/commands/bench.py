import argparse
import time
from dataclasses import fields
from pathlib import Path

from sweepgate.base.arguments import concurrency, natural, seconds, tokens
from sweepgate.base.files import require_writable, write_json
from sweepgate.cli.console import say
from sweepgate.cli.terminal import TerminalProgress, add_format, print_json, print_table
from sweepgate.launch.load import Load, add_load_options
from sweepgate.measure.batch import ClientDiedError
from sweepgate.measure.bench import measure
from sweepgate.render.results import latency_table
from sweepgate.render.tables import number
from sweepgate.results.loads.fixed_length import FixedLengthResult

EXAMPLES = (
    "sweepgate bench --url http://127.0.0.1:8000 --model Qwen/Qwen3-8B --isl 1024 --osl 1024 --conc 4 --output r.json",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--url", required=True, help="an OpenAI-style server")
    add("--model", required=True, help="the name that requests carry, and by default the tokenizer")
    add("--isl", type=tokens, required=True, metavar="N", help="the longest prompt, in tokens")
    add("--osl", type=tokens, required=True, metavar="N", help="the longest reply, in tokens")
    add("--conc", type=concurrency, required=True, metavar="N", help="requests in flight")
    add("--output", type=Path, metavar="FILE", help="write InferenceX's raw JSON, plus `failed` and `valid`")
    add_load_options(parser)
    add("--seed", type=natural, metavar="N", help="repeat an earlier run's prompts (default: new ones)")
    add("--timeout", type=seconds, default=900, metavar="S", help="give up after so long without a byte (default: 900)")
    add_format(parser)


def run(args: argparse.Namespace) -> int:
    if args.output:
        require_writable(args.output)
    progress, last_byte = TerminalProgress(), None

    def watch(phase: str, done: int, total: int, bytes_arrived: bool) -> None:
        nonlocal last_byte
        last_byte = time.monotonic() if bytes_arrived or last_byte is None else last_byte
        if time.monotonic() - last_byte > args.timeout:
            raise TimeoutError(f"the server sent nothing for {args.timeout:g} s")
        progress.status(f"{phase}, {done} of {total} requests")

    try:
        result = measure(Load(**{field.name: getattr(args, field.name) for field in fields(Load)}), watch)
    except (TimeoutError, ClientDiedError) as error:
        result = FixedLengthResult(version=1, notes=[]).judged([str(error)])
    progress.event("stopped" if result.sent is None else f"{result.completed} of {result.sent} requests completed")
    if args.output:
        write_json(args.output, result.as_data())
    if args.format == "json":
        print_json(result.as_data())
    elif result.valid:
        print_table(latency_table(result), args.format)
        total, output = number(result.total_tokens_per_second), number(result.output_tokens_per_second)
        print(f"{total} tokens/s in all, {output} of output, over {result.seconds:.1f} s")
    for kind, texts in (("note", result.notes), ("invalid", result.invalid_reasons)):
        for text in texts:
            say(f"{kind}: {text}")
    return int(not result.valid)
