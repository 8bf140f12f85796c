"""Bytes to text, as editors and shells save it."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Byte by byte, so that a cp1252 line added to a UTF-8 file leaves the older lines as they were.
codecs.register_error("sweepgate-cp1252", _as_cp1252)


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte-order mark, if any, and the codec for what follows it."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return mark, codec
    if data[:2].count(0) == 1:
        return b"", "utf-16-be" if data[0] == 0 else "utf-16-le"
    return b"", "utf-8"


def decode(data: bytes, file: str) -> str:
    mark, codec = encoding_of(data)
    return data[len(mark) :].decode(codec, "sweepgate-cp1252" if codec == "utf-8" else "replace")
