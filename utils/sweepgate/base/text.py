"""Bytes to text, in the encodings that our users' editors write."""

from charset_normalizer import CharsetMatch, from_bytes

from sweepgate.base.findings import InputError, Place

# The library tries UTF-16 and UTF-32 only after a byte-order mark.
#
# GB2312 is the part of GBK and GB18030 that holds simplified Chinese, and both bytes of its characters are beyond
# ASCII. The rest of GBK also pairs such a byte with a letter, so it would take cp1252's `ü` and the `l` after it
# in `Müller` for one Chinese character.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252"]


def best_reading(data: bytes) -> CharsetMatch | None:
    """The text and its encoding, or None if the bytes are valid in none of the encodings.

    By default the library scores samples of each reading for how much they look like prose. Configs are not prose,
    and the scores rank valid UTF-8 below other readings when it is short or full of symbols. With an empty sample
    only validity counts: UTF-8 wins wherever it is valid, and GB2312 wins over cp1252.
    """
    readings = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,  # or a line such as `encoding: cp1252` would be believed
    )
    return readings.best()


def require_reading(data: bytes, file: str) -> CharsetMatch:
    """Like `best_reading`, but a file that has none is refused by name."""
    reading = best_reading(data)
    if reading is None:
        message = "the file is not text in UTF-8, UTF-16, cp1252 or simplified Chinese GBK, or it mixes them"
        raise InputError(Place(file).error("encoding", message, "Save it as UTF-8."))
    return reading


def decode(data: bytes, file: str) -> str:
    """The text of a file, without its byte-order mark."""
    return str(require_reading(data, file))
