"""The recipes of one state of a project: the way from a point to its variant. It reads files, and runs nothing."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError
from sweepgate.inferencex.recipes import multi_node
from sweepgate.inferencex.recipes.acceptance import FOLDER as ACCEPTANCE_FOLDER
from sweepgate.inferencex.recipes.acceptance import acceptance_length, is_simulated
from sweepgate.inferencex.recipes.agreement import disagreements
from sweepgate.inferencex.recipes.blocks import RULE, Block, read_block, texts_in, typed
from sweepgate.inferencex.recipes.fitting import fitting_variant
from sweepgate.inferencex.recipes.programs import CONFIGS, PROJECT, paths_in
from sweepgate.inferencex.recipes.references import facts_of, filled_in
from sweepgate.inferencex.recipes.variants import Variant, candidates
from sweepgate.plan.curves import Curve

_SHARED_FOLDER = "configs/srt-recipes"
# By scenario: the block under every single-node recipe, and that under every multi-node one.
_SHARED_BLOCKS = {
    "fixed-seq-len": ("fixed-sequence-single.yaml", "fixed-sequence-multi.yaml"),
    "agentic-coding": ("agentic.yaml", "agentic.yaml"),
}
# srt-slurm sees both as `/configs`.
CONFIGS_FOLDERS = ("benchmarks/multi_node/srt-slurm-recipes/configs", "utils/srt-slurm/configs")
_FOLDERS_BY_MOUNT = {CONFIGS: CONFIGS_FOLDERS, PROJECT: ("",)}
# The system refuses even to look for a longer name.
_LONGEST_PATH_BYTES = 255


class SetupScript(NamedTuple):
    # One of CONFIGS_FOLDERS, and the script's path in it.
    folder: str
    name: str


class Recipes:
    """`read` gives a file of the project, or None. Each method raises InputError for a recipe that cannot serve."""

    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        self._blocks: dict[str, Block | None] = {}
        self._candidates: dict[tuple[str, str], list[Variant]] = {}
        self._fitting: dict[tuple[str, int, str], Variant] = {}

    def variant(self, curve: Curve, conc: int, *, is_eval: bool = False) -> Variant:
        """As it is written, with its references not filled in."""
        reference = curve.recipe_at(conc, is_eval)
        assert reference
        variants = self.candidates(reference, curve)
        if curve.workers:
            return multi_node.only_variant(variants)
        # Each step's reuse key asks for the variants of all points of its curve.
        point = (curve.model_dump_json(), conc, reference)
        if point not in self._fitting:
            self._fitting[point] = fitting_variant(variants, curve, conc)
        return self._fitting[point]

    def candidates(self, reference: str, curve: Curve) -> list[Variant]:
        shared_path = shared_block_of(curve)
        if (reference, shared_path) not in self._candidates:
            path, _, selector = reference.partition(":")
            file = self._block(path)
            if file is None:
                raise InputError(missing_recipe(path))
            shared = self._block(shared_path) or Block(file.place)
            self._candidates[reference, shared_path] = candidates(file, shared, selector)
        return self._candidates[reference, shared_path]

    def bound(self, variant: Variant, curve: Curve, fabric: Mapping[str, str]) -> Block:
        """The variant for one cluster, once it is seen to agree with its config."""
        first_worker = curve.topology or curve.workers["prefill"]
        recipe = filled_in(variant.recipe, facts_of(curve, fabric, first_worker.gpus), curve.runner)
        faults = disagreements(recipe, curve)
        if curve.workers:
            faults += multi_node.contradictions(recipe, curve)
        if faults:
            raise InputError(*faults)
        return recipe

    def acceptance_length(self, recipe: Block, curve: Curve) -> float | None:
        """What a throughput point simulates, if anything."""
        speculation = multi_node.speculation_of(recipe, curve)
        if not is_simulated(recipe, curve, speculation):
            return None
        assert speculation
        return acceptance_length(speculation, curve.model_prefix, self._block, multi_node.generating_args(recipe).place)

    def setup_script(self, recipe: Block) -> SetupScript | None:
        name = recipe.text("setup_script")
        if not name:
            return None
        for inner in (name, f"patches/{name}"):
            for folder in CONFIGS_FOLDERS:
                if self._has_file(folder, inner):
                    return SetupScript(folder, inner)
        remedy = f"Put it in {CONFIGS_FOLDERS[0]}/. If it is one of srt-slurm's, check that submodule out."
        raise recipe.error("setup_script", f"is `{name}`, which the project does not have", remedy)

    def files_named(self, recipe: Block) -> set[str]:
        """The project's files that a variant names: its set-up script, and any whose path stands in a value."""
        places = []
        if name := recipe.text("setup_script"):
            places += [(CONFIGS, name), (CONFIGS, f"patches/{name}")]
        for key, value in recipe.items():
            if key == "benchmark":
                value = recipe.block(key).get("client")  # the rest is about InferenceX's client
            for text in texts_in(value):
                places += paths_in(text)

        paths = set()
        for mount, inner in places:
            for folder in _FOLDERS_BY_MOUNT.get(mount, ()):
                if self._has_file(folder, inner):
                    paths.add(os.path.normpath(os.path.join(folder, inner)))
        return paths

    def meaning(self, curve: Curve, conc: int, *, is_eval: bool = False) -> object:
        """A value that changes when what the recipe says for this point does, wherever and however that is written."""
        recipe = self.variant(curve, conc, is_eval=is_eval).recipe
        data = typed(recipe)
        for key in ("name", "schema", "benchmark"):
            data.pop(key, None)
        benchmark = typed(recipe.block("benchmark"))
        benchmark.pop("env", None)
        client_env = typed(recipe.block("benchmark").block("env"))
        client_env.pop("CONC", None)
        acceptance = None if is_eval else self.acceptance_length(recipe, curve)
        return [data, benchmark, client_env, acceptance]

    def node_count(self, curve: Curve, conc: int) -> int:
        return curve.listing_at(conc).node_count or multi_node.node_count(self.variant(curve, conc).recipe)

    def _has_file(self, folder: str, inner: str) -> bool:
        if os.path.normpath(inner).startswith(("/", "..")) or len(inner.encode()) > _LONGEST_PATH_BYTES:
            return False
        return self._read(os.path.normpath(os.path.join(folder, inner))) is not None

    def _block(self, path: str) -> Block | None:
        if path not in self._blocks:
            content = self._read(path)
            self._blocks[path] = None if content is None else read_block(path, content)
        return self._blocks[path]


def missing_recipe(path: str) -> Finding:
    remedy = "Add it, or correct `srt-recipe-dir` and `srt-recipe` in the config."
    return COMMAND_LINE.error(RULE, f"there is no recipe {path}", remedy)


def shared_block_of(curve: Curve) -> str:
    single_node, of_several = _SHARED_BLOCKS[curve.workload.scenario]
    return f"{_SHARED_FOLDER}/{of_several if curve.workers else single_node}"


def references_of(curve: Curve) -> list[str]:
    """Each `PATH[:SELECTOR]` that the curve's entries name, once."""
    references: list[str] = []
    for listing in curve.listings or ():
        references += filter(None, [listing.srt_recipe, listing.eval_srt_recipe])
    return list(dict.fromkeys(references))


def may_bear_on(path: str, curve: Curve) -> bool:
    """Whether the file is one from which the curve's variants or acceptance lengths are read."""
    if path == shared_block_of(curve) or path.startswith(f"{ACCEPTANCE_FOLDER}/"):
        return True
    return any(path == reference.partition(":")[0] for reference in references_of(curve))


def of_config(finding: Finding, curve: Curve) -> Finding:
    """Several configs may share a recipe, and it may be right for the others."""
    return replace(finding, message=f"{curve.config_key}: {finding.message}")


@contextmanager
def naming_config(curve: Curve) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(of_config(finding, curve) for finding in error.findings)) from None
