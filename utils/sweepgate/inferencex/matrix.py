"""InferenceX's matrix rows: an output format, made from slices at the edge."""

from typing import Any

from sweepgate.inferencex.matrix_formats import eval_fields, row_format
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.recipe import fingerprint, recipe

Row = dict[str, Any]

# What `process_changelog.py` prints: two mappings from a workload's name to throughput rows, and four lists of evals.
_THROUGHPUT_GROUPS = ("single_node", "multi_node")
_EVAL_LISTS = ("evals", "agentic_evals", "multinode_evals", "multinode_agentic_evals")

_HEALTH_CHECK_MAX_MODEL_LEN = 2048


def throughput_row(part: Slice) -> Row:
    fields = _common_fields(part)
    fields |= row_format(part.curve).throughput_eval_fields(part)
    return fields


def eval_row(part: Slice) -> Row:
    """A row that runs an eval and no benchmark."""
    fields = _common_fields(part)
    fields |= eval_fields(part)
    fields["eval-only"] = True
    fields.pop("require-power", None)
    return fields


def health_check_row(row: Row) -> Row:
    """The row as `runner-model-sweep` prints it."""
    return row | {
        "max-model-len": _HEALTH_CHECK_MAX_MODEL_LEN,
        "exp-name": f"{row['model-prefix']}_test",
    }


def changelog_matrix(throughput: list[Slice], evals: list[Slice]) -> dict[str, Any]:
    """The rows as `process_changelog.py` groups them. Each list is one matrix of InferenceX's workflow."""
    matrix: dict[str, Any] = {}
    for group in _THROUGHPUT_GROUPS:
        matrix[group] = {}
    for name in _EVAL_LISTS:
        matrix[name] = []

    for part in throughput:
        curve = part.curve
        row = throughput_row(part)
        row["recipe-fingerprint"] = fingerprint(curve)
        _fill_in_defaults(row, curve)
        group = "multi_node" if curve.workers else "single_node"
        matrix[group].setdefault(curve.workload.name, []).append(row)

    for part in evals:
        row = eval_row(part)
        _fill_in_defaults(row, part.curve)
        matrix[_eval_list_of(part.curve)].append(row)
    return matrix


def matrix_sizes(matrix: dict[str, Any]) -> dict[str, int]:
    """How many jobs each list of a `changelog_matrix` has, by a name such as `single_node/8k1k` or `evals`."""
    sizes = {}
    for group in _THROUGHPUT_GROUPS:
        for workload_name, rows in matrix[group].items():
            sizes[f"{group}/{workload_name}"] = len(rows)
    for name in _EVAL_LISTS:
        sizes[name] = len(matrix[name])
    return sizes


def _common_fields(part: Slice) -> Row:
    curve = part.curve
    fields = recipe(curve)
    if curve.workers:
        fields["conc"] = list(part.concs)
    else:
        fields["conc"] = part.concs[0]
    named_conc = part.named_conc or part.concs[0]
    fields["exp-name"] = curve.workload.experiment_name(curve, named_conc)
    if curve.listings:
        fields |= _listing_fields(part)
    return fields


def _listing_fields(part: Slice) -> Row:
    """What the row's own entry says. Each field is there only where it is set."""
    listing = part.curve.listing_at(part.concs[0])
    fields: Row = {
        "srt-recipe": listing.srt_recipe,
        "eval-srt-recipe": listing.eval_srt_recipe,
        "node-count": listing.node_count or part.node_count,
        **listing.power_switches,
    }
    return {name: value for name, value in fields.items() if value}


def _eval_list_of(curve: Curve) -> str:
    if curve.workers:
        return row_format(curve).multi_node_evals
    return row_format(curve).single_node_evals


def _fill_in_defaults(row: Row, curve: Curve) -> None:
    for role in curve.workers:
        row[role].setdefault("additional-settings", [])
    for name, value in row_format(curve).defaults(curve).items():
        row.setdefault(name, value)
