"""The kinds of single value that files hold."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from sweepgate.base import limits
from sweepgate.base.redaction import is_secret
from sweepgate.config.model import Fault

# What sweepgate tells a script about its point. Overriding one would make the point's label untrue.
POINT_VARIABLES = frozenset(
    {"MODEL", "IMAGE", "PORT", "CONC", "ISL", "OSL", "SPEC_DECODING", "RUN_EVAL", "EVAL_ONLY", "RESULT_FILENAME"}
    | {"TP", "PP_SIZE", "DCP_SIZE", "PCP_SIZE", "EP_SIZE", "DP_ATTENTION", "GPU_COUNT"}
)


def _unambiguous(value: Any) -> Any:
    if isinstance(value, str) and not (value.isdigit() and value[0] != "0"):
        if re.fullmatch(r"\s*[+-]?0[\d_]+\s*", value):
            remedy = "Write it with no leading zero and no thousands separator."
            raise Fault(f"YAML would misread the number `{value}`", remedy)
        if re.search(r"\.\d{3}", value):
            raise Fault(f"`{value}` is not a whole number", "Write it with no thousands separator.")
    return value


def _shaped(pattern: str, what: str, example: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise Fault(f"{value!r:.100} is not {what}", f"Write it like `{example}`.")
        return value

    return AfterValidator(check)


def _inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or not path.isprintable():
        raise Fault(f"{path!r} is not a path inside the repository", "Write it relative to the repository's root.")
    return path.removeprefix("./")


def _storable(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if name in POINT_VARIABLES:
            raise Fault("sweepgate sets this variable from the config", "Change the config's own field.", name)
        if is_secret(name, value):
            raise Fault("a secret here would be stored with every result", "Set it on the runner instead.", name)
        if "\0" in value:
            raise Fault("a variable cannot hold a NUL character", "Remove it.", name)
    return env


def one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_WHOLE = BeforeValidator(_unambiguous)
Count = Annotated[int, Field(ge=0, le=10**12), _WHOLE]
Size = Annotated[int, Field(ge=1, le=10**12), _WHOLE]
Concurrency = Annotated[int, Field(ge=1, le=limits.CONCURRENCY), _WHOLE]
Tokens = Annotated[int, Field(ge=1, le=limits.TOKENS), _WHOLE]
Share = Annotated[Decimal, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0)]

_IMAGE = r"/[\w./+@#:-]+|(\w+://)?\w[\w.+-]*(:\d+)?([/#]\w[\w.+-]*)*(:\w[\w.+-]*)?([@:]sha256:[0-9a-f]{64})?"
Image = Annotated[str, _shaped(_IMAGE, "an image name", "vllm/vllm-openai:v0.25.1")]
ModelName = Annotated[str, _shaped(r"[\w/.~][\w/.@:+=-]*", "a model id or path", "deepseek-ai/DeepSeek-R1")]
Word = Annotated[str, _shaped(r"[A-Za-z0-9][\w.+-]*", "one word of letters, digits and . _ + -", "qwen3.5")]
Label = Annotated[str, _shaped(r"\w[\w.:/@+-]*", "a runner label", "cluster:mi355x")]
Text = Annotated[str, _shaped(r"[^\x00-\x20]([^\x00-\x1f]*[^\x00-\x20])?", "one line of text", "mori")]
Setting = Annotated[str, _shaped(r"[A-Za-z_]\w*=([^\x00-\x20][^\x00-\x1f]*)?", "a setting", "NAME=value")]
Variable = Annotated[str, _shaped(r"[A-Za-z_]\w*", "a variable's name", "OMP_NUM_THREADS")]
Env = Annotated[dict[Variable, str], AfterValidator(_storable)]
RepoPath = Annotated[Text, AfterValidator(_inside_repository)]
Lines = Annotated[tuple[str, ...], BeforeValidator(one_or_many, json_schema_input_type=list[str] | str)]
