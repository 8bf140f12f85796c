"""What the rest of sweepgate may ask of a curve's traffic, without knowing which kind it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from sweepgate.config.master import Scenario

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve

# InferenceX evaluates from this concurrency up, unless a workload's rules say otherwise.
LOWEST_ELIGIBLE_CONC = 16


@dataclass(frozen=True)
class EvalRules:
    """What a workload decides about the choice of evals. `sweepgate.plan.evals` applies it."""

    # Single-node rows below this concurrency get no eval.
    lowest_single_node_conc: int
    # Whether single-node rows that differ in `spec-decoding` or `dp-attn` get evals of their own.
    separates_decoding_modes: bool
    # Whether every single-node row at the highest or the middle concurrency gets one.
    # Otherwise only the first row at the highest does.
    includes_middle_conc: bool
    # Whether "all evals" means each concurrency of a multi-node deployment. Otherwise it means the highest.
    covers_all_multi_node_concs: bool
    # Whether single-node rows that differ in their image get evals of their own.
    separates_images: bool = False
    # Whether a model whose multi-node rows are all too low for an eval gets one all the same.
    evaluates_low_deployments: bool = False
    # By model prefix, a further eval that InferenceX runs and sweepgate does not.
    vendor_suites: Mapping[str, str] = field(default_factory=dict)


class Workload(Protocol):
    @property
    def scenario(self) -> Scenario:
        """The part of a config that such curves come from."""

    @property
    def name(self) -> str:
        """As ids and filters spell it, such as `8k1k`."""

    @property
    def max_model_len(self) -> int:
        """The context length that the server needs, or 0 to leave it to the model."""

    @property
    def shares_server(self) -> bool:
        """Whether one start of a server can serve several points."""

    @property
    def planned_seconds(self) -> int:
        """How long a point is meant to last, or 0 if it ends when its requests are done."""

    @property
    def traces(self) -> str | None:
        """The recorded sessions that the config asks to replay, if it names any."""

    @property
    def kv_offloading(self) -> str:
        """Where the config says that evicted KV cache goes, or `none`."""

    @property
    def has_sequence_lengths(self) -> bool:
        """Whether prompts and replies have set lengths. InferenceX's `--seq-lens` filters only such workloads."""

    @property
    def adapts_to_bounds(self) -> bool:
        """Whether InferenceX's bounds may change a curve to fit, by a lower `ep` or other concurrencies.

        If not, the bounds on concurrency only drop points, and those on the topology do not apply.
        """

    @property
    def eval_rules(self) -> EvalRules | None:
        """How evals are chosen among this workload's rows, or None if the rules choose none of them."""

    @property
    def recipe_eval_rules(self) -> EvalRules | None:
        """The same for configs with srt-slurm recipes, by InferenceX's rules of that later time."""

    def seconds_asked_by(self, variables: Mapping[str, str]) -> int:
        """Like `planned_seconds`, for a script that is given these variables. They may ask for another length."""

    def curve_fields(self) -> dict[str, Any]:
        """The fields of a `Curve` that store this workload."""

    def id_parts(self) -> list[str]:
        """What a curve's id says of this workload after the topology. The name is in the id already."""

    def settings_not_in_id(self) -> dict[str, object]:
        """What neither the name nor `id_parts` shows. An id gets a hash if only these tell two curves apart."""

    def recipe_fields(self, curve: "Curve") -> dict[str, Any]:
        """The fields of the curve's recipe that depend on the workload."""

    def fingerprint_fields(self) -> dict[str, Any]:
        """What InferenceX's fingerprint covers besides the recipe."""

    def script_variables(self) -> dict[str, object]:
        """What a launch script is told about this traffic."""

    def experiment_name(self, curve: "Curve", conc: int) -> str:
        """The short name of one point, which scripts put into the names of their files."""
