"""Prints an answer, its short table, and the details or how to get them."""

import argparse
import sys
from collections.abc import Mapping

from sweepgate.cli.terminal import print_table
from sweepgate.render.answer import Answer
from sweepgate.render.answer_layout import answer_text, markdown_page
from sweepgate.render.tables import Table


def add_details(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--details", action="store_true", help="after the answer, print the tables of every point")


def show_answer(
    answer: Answer, curves: Table, details: Mapping[str, Table], style: str, *, unfold: bool, hint: str
) -> None:
    """Markdown always has the details, in folds. The terminal has them with `unfold`, or else the `hint`."""
    if style == "markdown":
        print(markdown_page(answer, curves, details))
    else:
        print(answer_text(answer), end="\n\n")
        print_table(curves)
        if unfold:
            for table in details.values():
                print_table(table)
        else:
            print(hint)
    # What follows on standard error must not overtake it where both go to one log.
    sys.stdout.flush()
