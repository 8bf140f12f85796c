"""A model's `tokenizer.json` and chat template, without transformers and without running the model's code."""

import json
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray

from sweepgate.base.findings import usage_error
from sweepgate.measure.chat_template import ChatFrame, frame_of, template_in

_TOKENIZER_FILE = "tokenizer.json"
_REMEDY = "Name one with --tokenizer, or pass --no-tokenizer (in a launch script: `client --no-tokenizer`)."


class Tokenizer:
    def __init__(self, name: str) -> None:
        """`name` is a hub id, a folder, or the tokenizer's own file."""
        self.name = name
        path = Path(name) if Path(name).is_file() else _find_file(name, _TOKENIZER_FILE)
        if not path:
            raise usage_error(f"`{name}` has no {_TOKENIZER_FILE}", _REMEDY)

        try:
            self._codec = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise usage_error(f"{path} is not a tokenizer: {error}", _REMEDY) from None
        # The file may ask for either, and each would falsify the counts.
        self._codec.no_truncation()
        self._codec.no_padding()

    @cached_property
    def ordinary_ids(self) -> NDArray[np.int64]:
        """The vocabulary without added tokens, which would end or restructure a prompt."""
        all_ids = set(self._codec.get_vocab().values())
        added_ids = set(self._codec.get_added_tokens_decoder())
        return np.array(sorted(all_ids - added_ids))

    def encode(self, texts: list[str]) -> list[list[int]]:
        """The token ids of each text, with no start token added."""
        encodings = self._codec.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def decode(self, ids: list[list[int]]) -> list[str]:
        return list(self._codec.decode_batch(ids))

    def count(self, text: str) -> int:
        [ids] = self.encode([text])
        return len(ids)

    @cached_property
    def chat_frame(self) -> ChatFrame | None:
        """None if the model has no chat template."""
        config = json.loads(self._read("tokenizer_config.json") or "{}")
        template = self._read("chat_template.jinja") or template_in(config)
        if not template:
            return None
        return frame_of(template, config, self.name)

    def _read(self, file_name: str) -> str | None:
        path = _find_file(self.name, file_name)
        if not path:
            return None
        return path.read_text(encoding="utf-8")


@cache
def load_tokenizer(name: str) -> Tokenizer:
    return Tokenizer(name)


def _find_file(tokenizer_name: str, file_name: str) -> Path | None:
    """One of a tokenizer's files, from disk or from the hub. None if the tokenizer has no such file."""
    local = Path(tokenizer_name).expanduser()
    looks_like_path = tokenizer_name.startswith(("/", ".", "~"))
    if not local.exists() and not looks_like_path:
        return _download(tokenizer_name, file_name)

    folder = local.parent if local.is_file() else local
    path = folder / file_name
    return path if path.is_file() else None


def _download(hub_id: str, file_name: str) -> Path | None:
    # A local tokenizer need not wait for this import.
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(hub_id, file_name))
    except Exception as error:  # the hub, its HTTP library and the disk each have their own
        is_optional = file_name != _TOKENIZER_FILE
        if is_optional and isinstance(error, errors.EntryNotFoundError):
            return None
        cause = str(error).strip().splitlines()[0]
        raise usage_error(f"cannot get {file_name} of `{hub_id}`: {cause}", _REMEDY) from None


def local_tokenizer_files(name: str) -> list[Path]:
    """The files that a tokenizer of this name may be read from. A hub id has none that a user would name."""
    path = Path(name).expanduser()
    folder = path.parent if path.is_file() else path
    return [path, folder / "tokenizer.json", folder / "tokenizer_config.json", folder / "chat_template.jinja"]
