"""Keeps secrets out of all that is stored or shown.

Text is redacted where it comes in, before anything can shorten it: a command's output, a server's reply, a kept file.
It is redacted again where it goes out: a result, the terminal, GitHub. `secret_search.py` knows the spellings.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sweepgate.base.secret_search import SecretSearch, as_bytes, could_be_secret

# A name whose last words say that it holds a secret: HF_TOKEN or OPENAI_API_KEY, but not MAX_TOKENS or COMPAT.
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:TOKEN|API_?KEY|ACCESS_KEY|PRIVATE_KEY|SECRET(?:_KEY)?|PASSWORD|PAT)$",
    re.IGNORECASE,
)
# A name that often holds a secret: NGC_KEY, DB_PASSWD or PGPASSWORD.
_LIKELY_SECRET_NAME = re.compile(r"(?:_KEY|_PASS|PASSWD|PASSWORD|PASSPHRASE)$", re.IGNORECASE)
# These keys name something, such as a model or a commit. To replace one would damage results.
_NAMING_KEY = re.compile(r"(?:^|_)(?:CACHE|CONFIG|CONTAINER|MODEL|PUBLIC|ROUTING|RUN)_KEY$", re.IGNORECASE)
# As in HF_TOKEN_2.
_NUMBER_AT_THE_END = re.compile(r"_?\d+$")
# As in HTTPS_PROXY or PIP_INDEX_URL. In a web address, a user with no password is a token.
_PASSWORD_IN_URL = re.compile(r"(?:://[^\s/:@]*:|https?://(?=[^\s/:]+@))([^\s/]+)@")
# A file is taken to be binary if there is a NUL among its first bytes.
_BYTES_TO_SNIFF = 4096
_CHUNK_BYTES = 2**20

# By name: the secrets that this process's environment does not show to be such.
_remembered: dict[str, str] = {}


def is_secret(name: str, value: str) -> bool:
    """Whether it is sure enough for a config's variable to be refused, or for a reuse key to leave it out."""
    return _SECRET_NAME.search(name) is not None and could_be_secret(value)


def is_likely_secret(name: str, value: str) -> bool:
    """Whether it is to be redacted. That takes less evidence, as a leak costs more than a setting that is hidden."""
    name = _NUMBER_AT_THE_END.sub("", name)
    if _NAMING_KEY.search(name):
        return False
    if _LIKELY_SECRET_NAME.search(name):
        return could_be_secret(value)
    return is_secret(name, value)


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    """By the variable's name: its value, or the password of each address in it, as `NAME`, `NAME[1]` and so on."""
    secrets = {}
    for name, value in environment.items():
        if is_likely_secret(name, value):
            secrets[name] = value
            continue
        passwords = [unquote(password) for password in _PASSWORD_IN_URL.findall(value)]
        for index, password in enumerate(filter(could_be_secret, passwords)):
            secrets[f"{name}[{index}]" if index else name] = password
    return secrets


def remember(secrets: Mapping[str, str]) -> None:
    """Redact these too from now on. Whoever is handed a secret may quote it."""
    _remembered.update(secrets)


def known_secrets() -> dict[str, str]:
    return _remembered | secrets_in(os.environ)


def redact(text: str, secrets: Mapping[str, str] | None = None) -> str:
    """Replace each secret with `$NAME`. By default the secrets are all that this process knows."""
    return _redacted_text(text, _search_for(secrets))


def redact_data(data: Any) -> Any:
    """A copy of what is to become JSON, with its texts redacted. Keys and numbers stay as they are."""
    return _redacted_data(data, _search_for(None))


def redact_json(text: str, secrets: Mapping[str, str] | None = None) -> str:
    """For text that is yet to be parsed. If it is JSON, its keys and numbers stay as they are."""
    search = _search_for(secrets)
    redacted = _redacted_text(text, search)
    if redacted == text:
        return text
    try:
        data = _redacted_data(json.loads(text), search)
    except (ValueError, RecursionError):
        return redacted
    return json.dumps(data, ensure_ascii=False)


class RedactedStream:
    """Redacts bytes that come in pieces, wherever those are cut."""

    def __init__(self, secrets: Mapping[str, str] | None = None, *, is_binary: bool = False) -> None:
        self._search = _search_for(secrets)
        self._is_binary = is_binary
        self._held = b""

    def feed(self, piece: bytes) -> bytes:
        """What can be written now. That is all of a piece that ends a line, unless a secret goes on in the next."""
        data = self._held + piece
        end = self._search.settled(data)
        self._held = data[end:]
        return _redacted(data[:end], self._search, keep_length=self._is_binary)

    def finish(self) -> bytes:
        rest, self._held = self._held, b""
        return _redacted(rest, self._search, keep_length=self._is_binary)


def copy_without_secrets(source: Path, target: Path) -> None:
    """Text is redacted, as our own logs are. In a binary file a secret is overwritten, so that all offsets hold."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as original, target.open("wb") as copy:
        stream = RedactedStream(is_binary=b"\0" in original.peek(_BYTES_TO_SNIFF))
        while chunk := original.read(_CHUNK_BYTES):
            copy.write(stream.feed(chunk))
        copy.write(stream.finish())


def _search_for(secrets: Mapping[str, str] | None) -> SecretSearch:
    if secrets is None:
        secrets = known_secrets()
    return _compiled(tuple(secrets.items()))


@lru_cache(maxsize=8)
def _compiled(secrets: tuple[tuple[str, str], ...]) -> SecretSearch:
    return SecretSearch(dict(secrets))


def _redacted(data: bytes, search: SecretSearch, *, keep_length: bool = False) -> bytes:
    pieces = []
    position = 0
    for span in search.spans(data):
        replacement = b"*" * (span.end - span.start) if keep_length else as_bytes(f"${span.name}")
        pieces += [data[position : span.start], replacement]
        position = span.end
    pieces.append(data[position:])
    return b"".join(pieces)


def _redacted_text(text: str, search: SecretSearch) -> str:
    return _redacted(as_bytes(text), search).decode(errors="surrogatepass")


def _redacted_data(data: Any, search: SecretSearch) -> Any:
    if isinstance(data, str):
        return _redacted_text(data, search)
    if isinstance(data, dict):
        return {key: _redacted_data(value, search) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_redacted_data(item, search) for item in data]
    return data
