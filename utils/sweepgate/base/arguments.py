"""Types for command-line values."""

import argparse
import math
import re
from decimal import Decimal
from typing import Any, NoReturn

from sweepgate.base import limits


def _at_least(lowest: int, text: str) -> int:
    if not text.isdecimal() or int(text) < lowest:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number from {lowest} up")
    return int(text)


def positive(text: str) -> int:
    return _at_least(1, text)


def natural(text: str) -> int:
    return _at_least(0, text)


def ratio(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not between 0 and 1")
    return float(text)


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number of seconds above 0")
    return float(text)


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"`{text}` is not like NAME=value")
    return name, value


def lengths(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(k_?|_)(\d+)(k?)", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"`{text}` is not a pair of lengths such as 8k1k or 4096_512")
    return int(match[1]) * (1 if match[2] == "_" else 1024), int(match[3]) * (1024 if match[4] else 1)


class TextParser(argparse.ArgumentParser):
    """For options that come from a comment, a script or a setting: it raises ValueError, and never exits."""

    def __init__(self, **options: Any) -> None:
        super().__init__(add_help=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def concurrency(text: str) -> int:
    return _at_most(limits.CONCURRENCY, positive(text))


def tokens(text: str) -> int:
    return _at_most(limits.TOKENS, positive(text))


def _at_most(highest: int, value: int) -> int:
    if value > highest:
        raise argparse.ArgumentTypeError(f"{value:,} is over the limit of {highest:,}")
    return value


def share(text: str) -> Decimal:
    """Exactly as typed."""
    ratio(text)
    return Decimal(text)
