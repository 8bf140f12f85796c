"""Where InferenceX's matrix rows differ from one workload to another."""

from typing import Any, Protocol

from sweepgate.config.master import Scenario
from sweepgate.plan.curves import Curve, Slice


class RowFormat(Protocol):
    # The lists of `process_changelog.py` that the workload's evals go in.
    single_node_evals: str
    multi_node_evals: str

    def throughput_eval_fields(self, part: Slice) -> dict[str, Any]:
        """What a throughput row says about evals."""

    def defaults(self, curve: Curve) -> dict[str, Any]:
        """The fields that `process_changelog.py` fills in where a row lacks them."""


class FixedLengthRows:
    single_node_evals = "evals"
    multi_node_evals = "multinode_evals"

    def throughput_eval_fields(self, part: Slice) -> dict[str, Any]:
        # A row that was chosen runs its eval after its benchmark.
        return eval_fields(part)

    def defaults(self, curve: Curve) -> dict[str, Any]:
        if curve.workers:
            return {"eval-only": False, "eval-all-concs": False}
        return {"eval-only": False}


class AgenticRows:
    single_node_evals = "agentic_evals"
    multi_node_evals = "multinode_agentic_evals"

    def throughput_eval_fields(self, part: Slice) -> dict[str, Any]:
        # An eval is always a row of its own. The field is only there once evals have been chosen.
        if part.eval_concs is None:
            return {}
        return {"run-eval": False}

    def defaults(self, curve: Curve) -> dict[str, Any]:
        return {}


_ROW_FORMATS: dict[Scenario, RowFormat] = {
    "fixed-seq-len": FixedLengthRows(),
    "agentic-coding": AgenticRows(),
}


def row_format(curve: Curve) -> RowFormat:
    return _ROW_FORMATS[curve.workload.scenario]


def eval_fields(part: Slice) -> dict[str, Any]:
    """Whether a row runs an eval, and for a multi-node row at which of its concurrencies."""
    fields: dict[str, Any] = {"run-eval": bool(part.eval_concs)}
    if part.eval_all_concs:
        fields["eval-all-concs"] = True
    elif part.curve.workers and part.eval_concs:
        fields["eval-conc"] = part.eval_concs[0]
    if part.eval_concs and part.curve.has_recipe:
        fields |= {"eval-framework": "lm-eval", "eval-suite": ""}
    return fields
