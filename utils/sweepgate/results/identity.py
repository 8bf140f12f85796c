"""Whether two measurements are of the same model and workload, however their files spell those."""

import re

from sweepgate.results.runs import Setup

UNKNOWN = "unknown"

# A client's raw file has no label for its lengths. Its workload is named by the mean lengths, such as `~7387_922`.
_MEAN_LENGTHS = re.compile(r"~(?P<input>\d+)_(?P<output>\d+)(?P<rest>.*)")
# Random lengths make the means of one workload differ by a percent or two from run to run.
_LENGTH_TOLERANCE = 0.05


def mean_lengths_name(input_tokens: float, output_tokens: float) -> str:
    return f"~{input_tokens:.0f}_{output_tokens:.0f}"


def is_same_workload(one: str, other: str) -> bool:
    if one == other:
        return True
    of_one = _MEAN_LENGTHS.fullmatch(one)
    of_other = _MEAN_LENGTHS.fullmatch(other)
    if not (of_one and of_other) or of_one["rest"] != of_other["rest"]:
        return False
    for side in ("input", "output"):
        shorter, longer = sorted([int(of_one[side]), int(of_other[side])])
        if longer - shorter > max(_LENGTH_TOLERANCE * longer, 1):
            return False
    return True


def is_same_model(one: Setup, other: Setup) -> bool:
    """A model may be named by its hub id, by a path that holds its name, or only by its prefix."""
    if one.model == other.model_prefix or other.model == one.model_prefix:
        return True
    if not (_is_path(one.model) or _is_path(other.model)):
        return one.model.casefold() == other.model.casefold()

    # A path such as /model could be any model, so the prefixes must not disagree.
    if one.model_prefix and other.model_prefix and one.model_prefix != other.model_prefix:
        return False
    return _short_name(one.model) == _short_name(other.model)


def model_aliases(model: str, prefix: str | None) -> set[str]:
    """Words by which to look a model up. Two set-ups of the same model always share one."""
    aliases = {_short_name(model)}
    if prefix:
        aliases.add(prefix.casefold())
    return aliases


def _is_path(model: str) -> bool:
    return model.startswith(("/", ".", "~"))


def _short_name(model: str) -> str:
    """`big-70b` for `org/Big-70B`, `/models/Big-70B/` and `/cache/models--org--Big-70B/snapshots/0a1b`."""
    folder = model.partition("/snapshots/")[0].rstrip("/")
    return folder.rpartition("/")[2].rpartition("--")[2].casefold()
