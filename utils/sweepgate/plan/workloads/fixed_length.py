"""Random prompts and replies of fixed lengths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from sweepgate.config.master import FixedItem, Scenario, SearchEntry
from sweepgate.config.runners import Hardware
from sweepgate.plan.workloads.protocol import LOWEST_ELIGIBLE_CONC, EvalRules

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve

_SHORT_NAMES = {(1024, 1024): "1k1k", (8192, 1024): "8k1k"}
# Room for a chat template and start tokens.
_SPARE_TOKENS = 256

_EVAL_RULES = EvalRules(
    lowest_single_node_conc=LOWEST_ELIGIBLE_CONC,
    separates_decoding_modes=True,
    includes_middle_conc=True,
    covers_all_multi_node_concs=True,
)


def length_name(isl: int, osl: int) -> str:
    """The name of a pair of lengths in ids and rows: `1k1k`, `8k1k`, or else one like `4096_512`."""
    return _SHORT_NAMES.get((isl, osl), f"{isl}_{osl}")


@dataclass(frozen=True)
class FixedLength:
    # The longest prompt and the longest reply, in tokens.
    isl: int
    osl: int

    scenario: Scenario = "fixed-seq-len"
    shares_server = True
    planned_seconds = 0
    traces = None
    kv_offloading = "none"
    has_sequence_lengths = True
    adapts_to_bounds = True

    @classmethod
    def from_config(cls, item: FixedItem, entry: SearchEntry, hardware: Hardware) -> Self:
        return cls(item.isl, item.osl)

    @property
    def name(self) -> str:
        return length_name(self.isl, self.osl)

    @property
    def max_model_len(self) -> int:
        return self.isl + self.osl + _SPARE_TOKENS

    @property
    def eval_rules(self) -> EvalRules | None:
        if self == EVALUATED_LENGTHS:
            return _EVAL_RULES
        return None

    @property
    def recipe_eval_rules(self) -> EvalRules | None:
        return self.eval_rules

    def seconds_asked_by(self, variables: Mapping[str, str]) -> int:
        return 0

    def curve_fields(self) -> dict[str, Any]:
        return {"isl": self.isl, "osl": self.osl}

    def id_parts(self) -> list[str]:
        return []

    def settings_not_in_id(self) -> dict[str, object]:
        return {}

    def recipe_fields(self, curve: "Curve") -> dict[str, Any]:
        return {
            "disagg": curve.disagg,
            "isl": self.isl,
            "osl": self.osl,
            "max-model-len": self.max_model_len,
        }

    def fingerprint_fields(self) -> dict[str, Any]:
        # InferenceX takes the fingerprint of a throughput row, and a fixed-length one says that it runs no eval.
        return {"run-eval": False}

    def script_variables(self) -> dict[str, object]:
        return {
            "SCENARIO_TYPE": self.scenario,
            "SCENARIO_SUBDIR": "fixed_seq_len/",
            "IS_AGENTIC": 0,
        }

    def experiment_name(self, curve: "Curve", conc: int) -> str:
        return f"{curve.model_prefix}_{self.name}"


# The only lengths at which InferenceX evaluates accuracy.
EVALUATED_LENGTHS = FixedLength(isl=8192, osl=1024)
