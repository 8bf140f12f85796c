"""How one point is measured. `sweepgate bench` and a script's `client` verb share the flags."""

import argparse
from dataclasses import dataclass
from typing import Literal

from sweepgate.base.arguments import natural, positive, ratio


@dataclass(frozen=True)
class Load:
    url: str
    model: str
    isl: int
    osl: int
    conc: int
    num_prompts: int | None = None
    warmups: int | None = None
    endpoint: Literal["completions", "chat"] = "completions"
    tokenizer: str | None = None
    no_tokenizer: bool = False
    use_chat_template: bool = False
    range_ratio: float = 0.8
    api_key_env: str | None = None
    processes: int | None = None
    # Chooses the prompts' text, never their lengths. None draws new text.
    seed: int | None = None


def add_load_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--num-prompts", type=positive, metavar="N", help="timed requests (default: 10 x concurrency)")
    add("--warmups", type=natural, metavar="N", help="untimed requests first (default: 2 x concurrency)")
    add("--endpoint", choices=["completions", "chat"], default="completions", help="default: completions")
    add("--range-ratio", type=ratio, default=0.8, metavar="R", help="lengths run from R x L up to L (default: 0.8)")
    add("--use-chat-template", action="store_true", help="wrap prompts in the model's template, as MTP needs")
    add("--api-key-env", metavar="NAME", help="send the API key that this variable holds")
    add("--processes", type=positive, metavar="N", help="client processes (default: as the load needs)")
    tokenizer = parser.add_mutually_exclusive_group()
    tokenizer.add_argument("--tokenizer", metavar="T", help="a hub id, folder or tokenizer.json (default: the model)")
    tokenizer.add_argument("--no-tokenizer", action="store_true", help="send plain words and use the server's counts")
