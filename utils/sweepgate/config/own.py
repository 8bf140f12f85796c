"""The `own` section of the settings: the values and fields that a fork adds to its configs."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sweepgate.base.redaction import is_secret
from sweepgate.config.master import ROLES, Config, SearchEntry, Worker
from sweepgate.config.model import Fault, Model
from sweepgate.config.values import POINT_VARIABLES, FieldName, ScriptSuffix, Text, Variable, Word

# An own field stands beside these in a matrix row.
_ROW_FIELDS = frozenset(
    {
        *("isl", "osl", "max-model-len", "conc", "exp-name", "recipe-fingerprint", "scenario-type"),
        *("duration", "total-cpu-dram-gb", "run-eval", "eval-only", "eval-conc", "eval-all-concs"),
    }
)
# These came after the first release. A fork that had declared one of them keeps its own meaning of it.
_LATER_FIELDS = frozenset(
    {
        *("srt-recipe-dir", "srt-recipe", "eval-srt-recipe", "worker", "num-nodes", "dwdp-size", "gpus-per-worker"),
        *("power", "cpu-power", "require-power"),
    }
)
# What a script is told anyway, and what it cannot do without.
TAKEN_VARIABLES = POINT_VARIABLES | {
    *("EXP_NAME", "MODEL_PREFIX", "FRAMEWORK", "PRECISION", "MAX_MODEL_LEN", "DISAGG", "RANDOM_RANGE_RATIO"),
    *("RUNNER_TYPE", "RUNNER_NAME", "RECIPE_FINGERPRINT", "ROUTER_METADATA", "KV_P2P_TRANSFER"),
    *("SCENARIO_TYPE", "SCENARIO_SUBDIR", "IS_AGENTIC", "IS_MULTINODE", "CONC_LIST", "EVAL_CONC"),
    *("KV_OFFLOADING", "KV_OFFLOAD_BACKEND", "KV_OFFLOAD_BACKEND_METADATA", "TOTAL_CPU_DRAM_GB", "DURATION"),
    *("AIPERF_FAILED_REQUEST_THRESHOLD", "GPU_ARCH", "GPU_CU_COUNT", "GPUS_PER_NODE"),
    *("ROLE", "NNODES", "NODE_RANK", "HEAD_ADDRESS", "PATH", "HOME", "HF_HUB_CACHE"),
    # These only come behind a role, as in PREFILL_URLS.
    *("NUM_WORKERS", "EP", "DP_ATTN", "HARDWARE", "URLS"),
}


def _names_to_mapping(value: Any) -> Any:
    """A name that needs no options may stand in a list, or with nothing after its colon."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return {name: {} for name in value}
    if isinstance(value, dict):
        return {name: {} if options is None else options for name, options in value.items()}
    return value


_OPTIONS_ARE_OPTIONAL = BeforeValidator(_names_to_mapping)


class OwnSpeculation(Model):
    script_suffix: ScriptSuffix | None = Field(None, description="Ends a single-node script's name, as `_mtp` does.")


class OwnField(Model):
    type: Literal["text", "integer", "number", "boolean"] = Field("text", description="What a value must be.")
    values: tuple[Text, ...] = Field((), description="The only texts that are allowed. Default: any.")
    variable: Variable | None = Field(None, description="What scripts read. Default: the name, as `DRAFT_TOKENS`.")

    @model_validator(mode="after")
    def _only_text_has_choices(self) -> Self:
        if self.values and self.type != "text":
            raise Fault("goes only with `type: text`", "Remove one of the two.", "values")
        return self


class Own(Model):
    spec_decoding: Annotated[dict[Word, OwnSpeculation], _OPTIONS_ARE_OPTIONAL] = Field(
        {}, description="Further values of `spec-decoding`."
    )
    kv_offloading: tuple[Word, ...] = Field((), description="Further values of `kv-offloading`.")
    fields: Annotated[dict[FieldName, OwnField], _OPTIONS_ARE_OPTIONAL] = Field(
        {}, description="Further fields of a config, a search-space entry or a worker."
    )

    @model_validator(mode="after")
    def _nothing_is_taken(self) -> Self:
        if "none" in self.spec_decoding:
            raise Fault("this means no speculation", "Remove it.", "spec-decoding", "none")

        taken_variables = set(TAKEN_VARIABLES)
        for name in self.fields:
            if _is_built_in(name):
                raise Fault("sweepgate has a field of this name", "Choose another name.", "fields", name)
            variable = self.variable_of(name)
            if _without_role(variable) in taken_variables:
                raise Fault(f"${variable} is in use", "Give the field another `variable`.", "fields", name)
            if is_secret(variable, "a long value"):
                remedy = "Give the field another `variable`, or set a secret on the runner."
                raise Fault(f"${variable} would be taken for a secret", remedy, "fields", name)
            taken_variables.add(_without_role(variable))
        return self

    def variable_of(self, name: str) -> str:
        return self.fields[name].variable or name.upper().replace("-", "_")

    def script_suffix(self, speculation: str) -> str | None:
        declared = self.spec_decoding.get(speculation)
        return declared.script_suffix if declared else None

    def choices(self) -> dict[str, tuple[str, ...]]:
        """The declared values, by the field that takes them."""
        return {"spec-decoding": tuple(self.spec_decoding), "kv-offloading": self.kv_offloading}


def _is_built_in(name: str) -> bool:
    if name in _LATER_FIELDS:
        return False
    attribute = name.replace("-", "_")
    return name in _ROW_FIELDS or any(attribute in model.model_fields for model in (Config, SearchEntry, Worker))


def _without_role(variable: str) -> str:
    """A worker's variables get its role in front, so PREFILL_TP is as taken as TP."""
    for role in ROLES:
        variable = variable.removeprefix(f"{role.upper()}_")
    return variable
