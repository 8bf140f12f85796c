"""Random prompts and replies of fixed lengths."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sweepgate.config.master import Scenario

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve

_SHORT_NAMES = {(1024, 1024): "1k1k", (8192, 1024): "8k1k"}
# Room for a chat template and start tokens.
_SPARE_TOKENS = 256


def length_name(isl: int, osl: int) -> str:
    return _SHORT_NAMES.get((isl, osl), f"{isl}_{osl}")


@dataclass(frozen=True)
class FixedLength:
    # The longest prompt and the longest reply, in tokens.
    isl: int
    osl: int

    scenario: Scenario = "fixed-seq-len"
    shares_server = True
    planned_seconds = 0

    @property
    def name(self) -> str:
        return length_name(self.isl, self.osl)

    @property
    def max_model_len(self) -> int:
        return self.isl + self.osl + _SPARE_TOKENS

    def script_variables(self) -> dict[str, object]:
        return {"SCENARIO_TYPE": self.scenario, "SCENARIO_SUBDIR": "fixed_seq_len/", "IS_AGENTIC": 0}

    def experiment_name(self, curve: "Curve", conc: int) -> str:
        return f"{curve.model_prefix}_{self.name}"
