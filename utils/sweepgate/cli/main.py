"""The `sweepgate` command. Only the chosen subcommand's module is imported."""

import argparse
import keyword
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from importlib import import_module

from sweepgate import __version__
from sweepgate.cli.console import exit_code, spoken_of

COMMANDS = {
    "plan": "Show the jobs that a change, or a selection of configs, asks for",
    "check": "Find mistakes in configs, scripts and the changelog before a GPU is held",
    "log": "Write and maintain the changelog",
    "run": "Start the servers, measure the points and write a run folder",
    "bench": "Measure the speed of any OpenAI-style endpoint",
    "eval": "Measure an endpoint's accuracy with lm-eval, against a gate",
    "compare": "Give the verdict on one set of runs against another",
    "ab": "Run two refs, images or settings in turns on one node, and compare them",
    "bisect": "Find the first bad commit, image or value",
    "report": "Draw runs as one offline HTML file, or as Markdown",
    "history": "Store, list and flag the results of main, and find their trends",
    "triage": "Name the earliest real cause of a failure in a log",
    "tables": "Check, query and extend aiter's tuned-kernel tables",
    "import": "Turn ATOM's or vLLM's benchmark files into configs and launch scripts",
    "init": "Give a repository the workflows, settings, script library and an example",
    "doctor": "Try on a runner what its jobs will need, and give a remedy for each failure",
    "github": "The steps that the workflows call",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default that of this process, and return its exit code. This never exits."""
    words = sys.argv[1:] if arguments is None else list(arguments)

    def command() -> int:
        parser = build_parser(words[:1])
        args = parser.parse_args(words or ["--help"])
        spoken_of.set(getattr(args, "head_ref", None))
        return int(args.run(args))

    with _stop_signals_interrupt():
        return copy_context().run(exit_code, command)  # a caller may run several commands


def build_parser(commands: Sequence[str] = tuple(COMMANDS)) -> argparse.ArgumentParser:
    """A parser that lists every command, but knows the options only of `commands`, to save importing the others."""
    parser = argparse.ArgumentParser(
        prog="sweepgate",
        description="Continuous LLM-inference benchmarking: from a changelog entry to a verdict.",
        epilog="Exit codes: 0 fine, 1 a check, gate or job failed, 2 bad usage or input.",
    )
    parser.add_argument("--version", action="version", version=f"sweepgate {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary}.")
        if name in commands:
            _load_command(subparser, name)
    return parser


def _load_command(parser: argparse.ArgumentParser, name: str) -> None:
    """Each module of `cli/commands/` has `add_arguments(parser)`, `run(args)` and `EXAMPLES`."""
    module_name = f"{name}_" if keyword.iskeyword(name) else name
    module = import_module(f"sweepgate.cli.commands.{module_name}")
    parser.set_defaults(run=module.run)
    module.add_arguments(parser)
    _add_examples(parser, module.EXAMPLES)


def _add_examples(parser: argparse.ArgumentParser, examples: Sequence[str]) -> None:
    """End the help with examples. An action, such as `log add`, shows those of its command's that use it."""
    own_examples = [f"  {example}" for example in examples if parser.prog in example]
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "examples:\n" + "\n".join(own_examples)
    for argument in parser._actions:
        if isinstance(argument, argparse._SubParsersAction):
            for action_parser in argument.choices.values():
                _add_examples(action_parser, examples)


@contextmanager
def _stop_signals_interrupt() -> Iterator[None]:
    """Being told to stop takes the same way out as Ctrl-C, through every clean-up.

    The caller gets its own handlers back afterwards. Only the main thread receives signals or may set a handler,
    so in any other this does nothing.
    """
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGINT):
                callers_handler = signal.getsignal(number)
                if callers_handler is not None:  # one that was set outside Python could not be put back
                    signal.signal(number, signal.default_int_handler)
                    restore.callback(signal.signal, number, callers_handler)
        yield
