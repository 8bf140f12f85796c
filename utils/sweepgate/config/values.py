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
    {
        "MODEL",
        "IMAGE",
        "PORT",
        "CONC",
        "ISL",
        "OSL",
        "SPEC_DECODING",
        "RUN_EVAL",
        "EVAL_ONLY",
        "RESULT_FILENAME",
        "TP",
        "PP_SIZE",
        "DCP_SIZE",
        "PCP_SIZE",
        "EP_SIZE",
        "DP_ATTENTION",
        "GPU_COUNT",
    }
)

_LARGEST_WHOLE_NUMBER = 10**12
_LONGEST_SHOWN_VALUE = 100

# `016`, which other YAML readers take for 14, or the `024` that `[1,024]` falls into.
_LEADING_ZERO = r"\s*[+-]?0[\d_]+\s*"
# `8.000`, which would pass for 8.
_THOUSANDS_POINT = r"\.\d{3}"

# `/images/vllm.sqsh`
_IMAGE_FILE = r"/[\w./+@#:-]+"
_IMAGE_REFERENCE = (
    r"(\w+://)?"  # docker://
    r"\w[\w.+-]*(:\d+)?"  # registry.example.org:5000
    r"([/#]\w[\w.+-]*)*"  # /vllm/vllm-openai, where enroot puts a # after the registry
    r"(:\w[\w.+-]*)?"  # :v0.25.1
    r"([@:]sha256:[0-9a-f]{64})?"  # a digest
)
# No control character, and no space at either end: `two words`.
_ONE_LINE = r"[^\x00-\x20]([^\x00-\x1f]*[^\x00-\x20])?"
# `OMP_NUM_THREADS`
_VARIABLE_NAME = r"[A-Za-z_]\w*"
# `NAME=some value` or `NAME=`, with no space around the `=`.
_SETTING = _VARIABLE_NAME + r"=([^\x00-\x20][^\x00-\x1f]*)?"


def _refuse_ambiguous_number(value: Any) -> Any:
    """Refuse the spellings of a whole number that could be read as another number than the one that was meant."""
    if not isinstance(value, str):
        return value
    if value.isdigit() and value[0] != "0":  # nearly all are, and this is quicker than the patterns
        return value
    if re.fullmatch(_LEADING_ZERO, value):
        remedy = "Write it with no leading zero and no thousands separator."
        raise Fault(f"YAML would misread the number `{value}`", remedy)
    if re.search(_THOUSANDS_POINT, value):
        raise Fault(f"`{value}` is not a whole number", "Write it with no thousands separator.")
    return value


def _matching(pattern: str, *, what: str, example: str) -> AfterValidator:
    """A validator for text that must match a pattern. A refusal says `what` was expected, and shows the example."""

    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            shown = repr(value)[:_LONGEST_SHOWN_VALUE]
            raise Fault(f"{shown} is not {what}", f"Write it like `{example}`.")
        return value

    return AfterValidator(check)


def _require_inside_repository(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/") or not path.isprintable():
        raise Fault(f"{path!r} is not a path inside the repository", "Write it relative to the repository's root.")
    return path.removeprefix("./")


def refuse_unsafe_variables(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if name in POINT_VARIABLES:
            raise Fault("sweepgate sets this variable from the config", "Change the config's own field.", name)
        if is_secret(name, value):
            raise Fault("a secret here would be stored with every result", "Set it on the runner instead.", name)
        if "\0" in value:
            raise Fault("a variable cannot hold a NUL character", "Remove it.", name)
    return env


def one_or_many(value: Any) -> Any:
    """Lets a single text stand for a list of one."""
    return [value] if isinstance(value, str) else value


# Numbers.
_UNAMBIGUOUS = BeforeValidator(_refuse_ambiguous_number)
Count = Annotated[int, Field(ge=0, le=_LARGEST_WHOLE_NUMBER), _UNAMBIGUOUS]
Size = Annotated[int, Field(ge=1, le=_LARGEST_WHOLE_NUMBER), _UNAMBIGUOUS]
Integer = Annotated[int, Field(ge=-_LARGEST_WHOLE_NUMBER, le=_LARGEST_WHOLE_NUMBER), _UNAMBIGUOUS]
Concurrency = Annotated[int, Field(ge=1, le=limits.CONCURRENCY), _UNAMBIGUOUS]
Tokens = Annotated[int, Field(ge=1, le=limits.TOKENS), _UNAMBIGUOUS]
Share = Annotated[Decimal, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0)]

# Names. They end up in file names and shell commands, so they hold no spaces, quotes or `$`.
Image = Annotated[
    str,
    _matching(f"{_IMAGE_FILE}|{_IMAGE_REFERENCE}", what="an image name", example="vllm/vllm-openai:v0.25.1"),
]
ModelName = Annotated[
    str,
    _matching(r"[\w/.~][\w/.@:+=-]*", what="a model id or path", example="deepseek-ai/DeepSeek-R1"),
]
Word = Annotated[
    str,
    _matching(r"[A-Za-z0-9][\w.+-]*", what="one word of letters, digits and . _ + -", example="qwen3.5"),
]
Label = Annotated[
    str,
    _matching(r"\w[\w.:/@+-]*", what="a runner label", example="cluster:mi355x"),
]
Variable = Annotated[
    str,
    _matching(_VARIABLE_NAME, what="a variable's name", example="OMP_NUM_THREADS"),
]
FieldName = Annotated[
    str,
    _matching(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", what="a field's name", example="draft-tokens"),
]
ScriptSuffix = Annotated[
    str,
    _matching(r"[_.-][\w.+-]+", what="the end of a script's name", example="_dspark"),
]

# Free text, and what is made of it.
Text = Annotated[str, _matching(_ONE_LINE, what="one line of text", example="mori")]
Setting = Annotated[str, _matching(_SETTING, what="a setting", example="NAME=value")]
RepoPath = Annotated[Text, AfterValidator(_require_inside_repository)]
Env = Annotated[dict[Variable, str], AfterValidator(refuse_unsafe_variables)]
Lines = Annotated[tuple[str, ...], BeforeValidator(one_or_many, json_schema_input_type=list[str] | str)]
