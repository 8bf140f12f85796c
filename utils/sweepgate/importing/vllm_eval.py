"""vLLM's GSM8K config files, under `tests/evals/gsm8k/configs/`."""

import shlex
from decimal import Decimal
from pathlib import Path

from pydantic import ConfigDict

from sweepgate.base.findings import InputError, did_you_mean, each
from sweepgate.base.text import decode
from sweepgate.config.model import Model, validate_document
from sweepgate.config.project import load_document
from sweepgate.config.values import Concurrency, Count, Share, Size, Tokens
from sweepgate.importing.recipe import Recipe, slug

CAVEAT = "vLLM's thresholds come from its own prompt and scorer. Measure each model before you rely on its gate"
_QUESTIONS = 1319


class VllmEval(Model):
    model_config = ConfigDict(extra="allow", protected_namespaces=())

    model_name: str
    accuracy_threshold: Share
    num_questions: Size
    num_fewshot: Count
    tolerance: Share = Decimal("0.08")
    server_args: str = ""
    env: dict[str, str] = {}  # noqa: RUF012
    max_tokens: Tokens = 256
    max_concurrency: Concurrency = 100
    startup_max_wait_seconds: Size = 1200


def read_evals(path: Path, runner: str) -> list[Recipe]:
    """A config file, or a `.txt` list of them."""
    if path.suffix != ".txt":
        return [_recipe(path, runner)]
    names = [line.strip() for line in decode(path.read_bytes(), str(path)).splitlines()]
    return each(lambda name: _recipe(path.parent / name, runner), [name for name in names if name and name[0] != "#"])


def _recipe(path: Path, runner: str) -> Recipe:
    document = load_document(path)
    found = validate_document(VllmEval, document)
    env = {"VLLM_ENGINE_READY_TIMEOUT_S": str(found.startup_max_wait_seconds)} | found.env
    try:
        arguments = shlex.split(found.server_args)
        arguments += [flag for flag in ("--trust-remote-code", "--disable-uvicorn-access-log") if flag not in arguments]
        recipe = Recipe(f"{slug(path.stem)}-vllm-gsm8k", path.stem, "vllm", found.model_name, runner, arguments, env)
        recipe.topology()
    except ValueError as error:
        raise InputError(
            document.place("server_args").error("schema", f"server_args: {error}", "Correct it.")
        ) from None
    recipe.accuracy = {
        "threshold": float(found.accuracy_threshold),
        "tolerance": float(found.tolerance),
        "filter": "flexible",
    }
    recipe.accuracy |= {"questions": min(found.num_questions, _QUESTIONS), "shots": found.num_fewshot}
    recipe.accuracy |= {"max-tokens": found.max_tokens, "conc": found.max_concurrency}
    for name in found.model_extra or {}:
        hint = did_you_mean(name, ["tolerance", "server_args", "max_tokens"])
        recipe.losses.append(f"`{name}`" + (f" ({hint})" if hint else ""))
    return recipe
