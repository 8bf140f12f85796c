"""The input for aiter's tuner, and the command that runs it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from sweepgate.aiter.families import Family
from sweepgate.aiter.lookup import Shape
from sweepgate.base.findings import usage_error

# The values of M to tune, unless the user names others: 1, 2, 4 and so on up to 32768.
DEFAULT_LADDER = tuple(2**power for power in range(16))

_BLOCKSCALE_TUNER = "csrc/ck_gemm_a8w8_blockscale/gemm_a8w8_blockscale_tune.py"


def untuned_rows(family: Family, shapes: Sequence[Shape], ladder: Sequence[int]) -> list[list[str]]:
    """The tuner's input, in the family's shape columns: a row for each shape and each M that it lacks.

    The tuner skips only what its own output file has. It would tune a shape that a sibling file covers once more, and
    aiter would then refuse the merged table.
    """
    rows = []
    for shape in shapes:
        cells = _cells_besides_m(family, shape)
        for m in uncovered(shape, ladder):
            rows.append([cells.get(name, str(m)) for name in family.shape_columns])
    return rows


def uncovered(shape: Shape, ladder: Sequence[int]) -> list[int]:
    """The values of the ladder that get the default kernel or a smaller M's row, in rising order."""
    return [m for m in sorted(set(ladder)) if shape.coverage(m) != "own"]


def covering_files(shape: Shape) -> list[str]:
    """The names of the files that hold a shape's rows."""
    names = {Path(entry.sheet.file).name for entry in shape.rows.values()}
    return sorted(names)


def _cells_besides_m(family: Family, shape: Shape) -> dict[str, str]:
    """What all of a shape's rows have in common. A shape that leaves one of these columns open is refused."""
    cells = {"N": str(shape.n), "n": str(shape.n), "K": str(shape.k), "k": str(shape.k)}
    cells.update(shape.other_cells)
    unknown = [name for name in family.shape_columns if name not in cells and name.upper() != "M"]
    if unknown:
        raise usage_error(
            f"the tuner also needs {', '.join(unknown)} for {shape}",
            f"Pass --where {unknown[0]}=VALUE.",
        )
    return cells


def tuner_command(family: Family, untuned_file: Path) -> str:
    """The command that tunes a file's rows, and writes its output beside that file.

    It runs in aiter's checkout, so its paths are absolute. Only the blockscale families' tuner is known; for the
    others the command has a placeholder.
    """
    source = untuned_file.resolve()
    output_stem = untuned_file.stem.replace("untuned", "tuned")
    output = source.with_name(f"{output_stem}-new.csv")

    is_blockscale = family.name.startswith("a8w8_blockscale")
    tuner = _BLOCKSCALE_TUNER if is_blockscale else f"TUNER_OF_{family.name}"
    words = ["python3", tuner, "-i", str(source), "-o", str(output)]
    if is_blockscale and "bpreshuffle" in family.name:
        words.append("--preshuffle")
    return shlex.join(words)
