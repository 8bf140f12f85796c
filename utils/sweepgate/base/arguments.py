"""Types for command-line values. argparse shows a function's name when it refuses a value, so users see the names."""

import argparse
import math
import re
from decimal import Decimal
from typing import Any, NoReturn

from sweepgate.base import limits

# Input and output length, as in `8k1k`, `8k_512` or `4096_512`. A `k` or a `_` must part the two.
_LENGTHS = re.compile(r"(?P<input>\d+)(?P<between>k_?|_)(?P<output>\d+)(?P<after>k?)")
_TOKENS_PER_K = 1024


class TextParser(argparse.ArgumentParser):
    """For options that come from a comment, a script or a setting: it raises ValueError, and never exits."""

    def __init__(self, **options: Any) -> None:
        super().__init__(add_help=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def positive(text: str) -> int:
    return _at_least(1, text)


def natural(text: str) -> int:
    return _at_least(0, text)


def concurrency(text: str) -> int:
    return _at_most(limits.CONCURRENCY, positive(text))


def tokens(text: str) -> int:
    return _at_most(limits.TOKENS, positive(text))


def ratio(text: str) -> float:
    value = float(text)
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not between 0 and 1")
    return value


def share(text: str) -> Decimal:
    """A ratio exactly as it was typed, for comparisons that a float's rounding could tip."""
    ratio(text)
    return Decimal(text)


def seconds(text: str) -> float:
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number of seconds above 0")
    return value


def setting(text: str) -> tuple[str, str]:
    """The name and the value of `NAME=value`. The value may be empty, or hold another `=`."""
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"`{text}` is not like NAME=value")
    return name, value


def lengths(text: str) -> tuple[int, int]:
    """The input and the output length in tokens: `8k1k` is 8192 and 1024."""
    match = _LENGTHS.fullmatch(text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"`{text}` is not a pair of lengths such as 8k1k or 4096_512")

    input_length = int(match["input"])
    if "k" in match["between"]:
        input_length *= _TOKENS_PER_K
    output_length = int(match["output"])
    if "k" in match["after"]:
        output_length *= _TOKENS_PER_K
    return input_length, output_length


def _at_least(lowest: int, text: str) -> int:
    if not text.isdecimal() or int(text) < lowest:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number from {lowest} up")
    return int(text)


def _at_most(highest: int, value: int) -> int:
    if value > highest:
        raise argparse.ArgumentTypeError(f"{value:,} is over the limit of {highest:,}")
    return value
