"""A text file that can be written back with every untouched byte as it was."""

from dataclasses import dataclass, replace

from sweepgate.base.text import encoding_of


@dataclass(frozen=True)
class SavedText:
    text: str
    mark: bytes = b""
    codec: str = "utf-8"

    @classmethod
    def of(cls, data: bytes, file: str) -> "SavedText":
        mark, codec = encoding_of(data)
        return cls(data[len(mark) :].decode(codec, _errors(codec)), mark, codec)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    @property
    def lines(self) -> list[str]:
        """With their ends. Unlike `splitlines`, only a line feed ends one."""
        *whole, last = self.text.split("\n")
        return [f"{line}\n" for line in whole] + [last] * bool(last)

    def with_text(self, text: str) -> "SavedText":
        return replace(self, text=text)

    def appended(self, addition: str) -> "SavedText":
        """The addition starts on a line of its own, and takes this file's line ends."""
        start = self.newline if self.text and not self.text.endswith("\n") else ""
        return self.with_text(self.text + start + addition.replace("\r\n", "\n").replace("\n", self.newline))

    def __bytes__(self) -> bytes:
        return self.mark + self.text.encode(self.codec, _errors(self.codec))


def _errors(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "replace"
