"""Reads what a changelog description claims about its configs: lengths, TP sizes and concurrencies.

Descriptions are prose, so this reads only plain claims, and passes over text about the past or about other things.
"""

import re
from dataclasses import dataclass

# A claim leaves these open when it gives no output length, or no TP size for its concurrencies.
ANY_OSL = 0
ANY_TP = 0

_TOKENS_PER_K = 1024
# A line this long is an argument, whose sentences cannot be read apart.
_LONG_LINE = 200

# The white space after a full stop or a semicolon.
_SENTENCE_BREAK = re.compile(r"(?<=[.;])\s+")

# A sign that a sentence does not describe the configs as they are: "Remove TP=8", "TP=8 ran out of memory, but ...".
_NOT_A_CLAIM = re.compile(
    r"""
    # The start of a word: `remov` stands for "remove", "removed" and "removal".
      \b( remov | drop | disabl | retir | delet | replac | previous | former | revert | skip | exclud | omit | defer
        | deprecat | mirror | match | fail | crash | trim | prun | unchanged | sibling | draft | upstream | follow
        | future | measur | validat | verif | test | regress | comment )
    # A whole word.
    | \b( was | were | from | instead | not | no | never | vs | than | old | like | same | until | will | once | would
        | ooms? | because | if | when | but | cannot | without )\b
    | n't\b
    # An arrow, a comparison or a link.
    | -> | → | => | [<>≤≥] | https?:
    """,
    re.IGNORECASE | re.VERBOSE,
)

_LENGTHS = re.compile(
    # "8k1k" or "8k/1k", but not "ISL 1k/8k", which lists two input lengths.
    r"(?<!isl )\b(?P<isl_k>\d+)k/?(?P<osl_k>\d+)k\b"
    # "ISL 8192" or "ISL=8192, OSL=1024".
    r"|\bisl[ =:]{0,2}(?P<isl>\d{3,})(?:[ ,/]+(?:and )?osl[ =:]{0,2}(?P<osl>\d{3,}))?\b",
    re.IGNORECASE,
)

_TP_OR_CONCURRENCY = re.compile(
    # "TP8", "TP=8" or "TP 4/8", but not "MTP3", "attn-tp 2", "TP8.5" or "TP4x2".
    r"(?<![\w/+-])tp[ =:]{0,2}(?P<tp>\d+(?:/\d+)*)(?![\d.]|x\d)"
    # "conc 64" or "concurrency of 64" ...
    r"|\bconc(?:urrency|urrencies)?[ =:]{1,2}(?:of )?(?P<low>\d+)"
    # ... perhaps as a range, "4-256", "4..256" or "4 to 256" ...
    r"(?:(?: ?[-–] ?|\.\.| to )(?P<high>\d+))?"
    # ... but not "conc 2k", "conc 10%" or "conc 1.5".
    r"(?![\dk%]|\.\d)",
    re.IGNORECASE,
)

# What may stand between two TP sizes of one list, as in "TP2, TP4 and TP8".
_LIST_SEPARATOR = re.compile(r"[ ,/&]*(and )?")


@dataclass(frozen=True)
class LengthClaim:
    # As the description spells it.
    text: str
    isl: int
    osl: int


@dataclass(frozen=True)
class TpClaim:
    tp: int


@dataclass(frozen=True)
class ConcurrencyClaim:
    """A single concurrency is a range whose ends are equal."""

    low: int
    high: int
    tp: int


Claim = LengthClaim | TpClaim | ConcurrencyClaim


def claims_in(line: str) -> list[Claim]:
    """The claims of one line of a description, sentence by sentence."""
    claims: list[Claim] = []
    for sentence in _sentences(line):
        if _NOT_A_CLAIM.search(sentence):
            continue
        claims.extend(_length_claims(sentence))
        claims.extend(_tp_and_concurrency_claims(sentence))
    return claims


def _sentences(line: str) -> list[str]:
    if len(line) >= _LONG_LINE:
        return [line]
    return _SENTENCE_BREAK.split(line)


def _length_claims(sentence: str) -> list[LengthClaim]:
    claims = []
    for match in _LENGTHS.finditer(sentence):
        if match["isl_k"]:
            isl = int(match["isl_k"]) * _TOKENS_PER_K
            osl = int(match["osl_k"]) * _TOKENS_PER_K
        else:
            isl = int(match["isl"])
            osl = int(match["osl"] or ANY_OSL)
        claims.append(LengthClaim(match[0], isl, osl))
    return claims


def _tp_and_concurrency_claims(sentence: str) -> list[Claim]:
    """A range of concurrencies belongs to the list of TP sizes before it.

    In "TP2 and TP4 at conc 4-64, TP8 at conc 4", the first range is claimed for TP2 and TP4, and the second for TP8.
    """
    claims: list[Claim] = []
    listed_sizes: list[int] = []
    end_of_list = 0
    for match in _TP_OR_CONCURRENCY.finditer(sentence):
        if match["tp"]:
            gap = sentence[end_of_list : match.start()]
            if not _LIST_SEPARATOR.fullmatch(gap):
                listed_sizes = []
            for digits in match["tp"].split("/"):
                size = int(digits)
                listed_sizes.append(size)
                claims.append(TpClaim(size))
            end_of_list = match.end()
        else:
            low = int(match["low"])
            high = int(match["high"] or low)
            for size in listed_sizes or [ANY_TP]:
                claims.append(ConcurrencyClaim(low, high, size))
            listed_sizes = []
    return claims
