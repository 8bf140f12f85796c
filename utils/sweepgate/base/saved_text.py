"""A text file that can be written back with every untouched byte as it was."""

import codecs
from dataclasses import dataclass, field, replace

from sweepgate.base.findings import InputError, Place
from sweepgate.base.text import require_reading

_MARK_BYTES = {"utf_8": 3, "utf_16": 2, "utf_32": 4}
# Python's plain `utf-16` would write this machine's byte order, whichever the file had.
_CODEC_AFTER_MARK = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
}


@dataclass(frozen=True)
class SavedText:
    """Text, and how it was saved. `bytes(saved)` gives the file's content."""

    text: str
    # The byte-order mark, if the file starts with one.
    mark: bytes = b""
    codec: str = "utf-8"
    # Only for messages.
    file: str = field(default="", compare=False)

    @classmethod
    def of(cls, data: bytes, file: str) -> "SavedText":
        reading = require_reading(data, file)
        text = str(reading)
        if not reading.byte_order_mark:
            return cls(text, b"", codecs.lookup(reading.encoding).name, file)
        mark = data[: _MARK_BYTES[reading.encoding]]
        return cls(text, mark, _CODEC_AFTER_MARK[mark], file)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @property
    def lines(self) -> list[str]:
        """The lines, each with its line end. Unlike with `splitlines`, only a line feed ends one."""
        *finished, unfinished = self.text.split("\n")
        lines = [f"{line}\n" for line in finished]
        if unfinished:
            lines.append(unfinished)
        return lines

    def with_text(self, text: str) -> "SavedText":
        """The same file with other text. Text that its encoding cannot hold is refused here, before any writing."""
        try:
            text.encode(self.codec)
        except UnicodeEncodeError as error:
            message = f"the file is saved as {self.codec.upper()}, which cannot hold {text[error.start]!r}"
            remedy = "Save it as UTF-8, or leave that character out."
            raise InputError(Place(self.file).error("encoding", message, remedy)) from None
        return replace(self, text=text)

    def appended(self, addition: str) -> "SavedText":
        """The addition starts on a line of its own, and takes this file's line ends."""
        text = self.text
        if text and not text.endswith("\n"):
            text += self.newline
        addition = addition.replace("\r\n", "\n").replace("\n", self.newline)
        return self.with_text(text + addition)

    def __bytes__(self) -> bytes:
        return self.mark + self.text.encode(self.codec)
