"""A model's `tokenizer.json` and chat template, without transformers and without running the model's code."""

import json
import re
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import tokenizers
from numpy.typing import NDArray

from sweepgate.base.findings import usage_error

_REMEDY = "Name one with --tokenizer, or pass --no-tokenizer (in a launch script: `client --no-tokenizer`)."


class Tokenizer:
    def __init__(self, name: str) -> None:
        self.name = name
        path = Path(name) if Path(name).is_file() else self._file("tokenizer.json")
        if not path:
            raise usage_error(f"`{name}` has no tokenizer.json", _REMEDY)
        try:
            self._codec = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise usage_error(f"{path} is not a tokenizer: {error}", _REMEDY) from None
        self._codec.no_truncation()
        self._codec.no_padding()

    @cached_property
    def ordinary_ids(self) -> NDArray[np.int64]:
        """The vocabulary without added tokens, which would end or restructure a prompt."""
        added = self._codec.get_added_tokens_decoder()
        return np.array(sorted(set(self._codec.get_vocab().values()) - added.keys()))

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._codec.encode_batch_fast(texts, add_special_tokens=False)]

    def decode(self, ids: list[list[int]]) -> list[str]:
        return list(self._codec.decode_batch(ids))

    def count(self, text: str) -> int:
        return len(self.encode([text])[0])

    @cached_property
    def chat_frame(self) -> tuple[str, str] | None:
        """The text before and after a lone user message, or None if the model has no chat template."""
        config = json.loads(self._text("tokenizer_config.json") or "{}")
        source = self._text("chat_template.jinja") or config.get("chat_template")
        if isinstance(source, list):
            source = next((item["template"] for item in source if item["name"] == "default"), None)
        if not source:
            return None
        marker = "SWEEPGATEPROMPT"
        before, found, after = _render(source, marker, config, self.name).partition(marker)
        return (before, after) if found else None

    def _text(self, file: str) -> str | None:
        path = self._file(file)
        return path.read_text(encoding="utf-8") if path else None

    def _file(self, file: str) -> Path | None:
        local = Path(self.name).expanduser()
        if local.exists() or self.name.startswith(("/", ".", "~")):
            path = (local.parent if local.is_file() else local) / file
            return path if path.is_file() else None
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, file))
        except Exception as error:  # the hub, its HTTP library and the disk each have their own
            if isinstance(error, errors.EntryNotFoundError) and file != "tokenizer.json":
                return None
            cause = str(error).strip().splitlines()[0]
            raise usage_error(f"cannot get {file} of `{self.name}`: {cause}", _REMEDY) from None


@cache
def load_tokenizer(name: str) -> Tokenizer:
    return Tokenizer(name)


def _render(source: str, message: str, config: dict[str, Any], name: str) -> str:
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def refuse(reason: str) -> NoReturn:
        raise TemplateError(reason)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.globals |= {"raise_exception": refuse, "strftime_now": datetime.now().strftime}
    tokens = {k: v["content"] if isinstance(v, dict) else v for k, v in config.items() if k.endswith("_token") and v}
    # `generation` is transformers' own tag. It marks spans for training and prints nothing.
    source = re.sub(r"({%-?\s*)(end)?generation\b", lambda m: m[1] + ("endif" if m[2] else "if true"), source)
    try:
        messages = [{"role": "user", "content": message}]
        return environment.from_string(source).render(messages=messages, add_generation_prompt=True, **tokens)
    except TemplateError as error:
        raise usage_error(f"the chat template of `{name}` fails: {error}", "Name another --tokenizer.") from None
