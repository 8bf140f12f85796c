"""A selection as a comment, a suite or a dispatch spells it."""

import shlex

from sweepgate.base.arguments import TextParser
from sweepgate.base.findings import usage_error
from sweepgate.inferencex.generator_arguments import GENERATOR_COMMANDS, generator_parser, request_from
from sweepgate.selection.arguments import add_selection, selection_from
from sweepgate.selection.selection import Selection


def parse_selection(text: str) -> Selection:
    """A selection of configs, or the arguments of InferenceX's generator. It names no ref and no file to read."""
    try:
        words = shlex.split(text)
        if words and words[0] in GENERATOR_COMMANDS:
            args = generator_parser(TextParser).parse_args(words)
            evals = {"no_evals": args.no_evals, "evals_only": args.evals_only or args.all_evals}
            return Selection(generator=request_from(args), all_evals=args.all_evals, **evals)
        parser = TextParser()
        add_selection(parser, refs=False)
        selection = selection_from(parser.parse_intermixed_args(words))
        if any(pattern.endswith(".json") for pattern in selection.patterns):
            raise ValueError("a plan file cannot be named here")
    except ValueError as error:
        raise usage_error(f"not a selection: {error}", "Write it as for `sweepgate plan`.") from None
    return selection
