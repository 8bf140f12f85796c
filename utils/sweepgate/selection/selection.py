"""What a person selects: where the configs come from, and the filters that narrow them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sweepgate.selection.filters import Filters, Trim

if TYPE_CHECKING:  # the drop-in scripts load only what they use
    from sweepgate.plan.jobs import Split
    from sweepgate.selection.generator import Request


@dataclass(frozen=True)
class Selection:
    """The same for every command, pull request comment, suite and drop-in script. An empty filter keeps everything."""

    # Config keys, globs, ids and at most one plan file. With none, the changelog's new entries are selected.
    patterns: Sequence[str] = ()
    # In place of patterns: what InferenceX's generator would select.
    generator: "Request | None" = None
    base_ref: str | None = None
    head_ref: str | None = None
    # Only configs whose content changed, whatever the changelog says.
    affected: bool = False
    allow_rewrite: bool = False

    framework: Sequence[str] = ()
    precision: Sequence[str] = ()
    runner: Sequence[str] = ()
    seq_lens: Sequence[str] = ()
    conc: Sequence[int] = ()
    max_conc: int = 0
    trim_conc: bool = False
    # Which concurrency `trim_conc` keeps.
    trim_to: Trim = "lowest"
    no_evals: bool = False
    evals_only: bool = False
    all_evals: bool = False
    split: "Split" = "curves"

    # Give InferenceX's answer where it differs from ours: see `Filters`, and add no eval for a config's `accuracy`.
    # InferenceX bounds whole search-space entries before it chooses evals, so give its bounds in `generator`.
    like_inferencex: bool = False

    @property
    def names_configs(self) -> bool:
        return bool(self.generator or self.patterns)

    @property
    def follows_changelog(self) -> bool:
        """Whether the changelog's new entries say what is measured."""
        return not self.names_configs and not self.affected

    @property
    def filters(self) -> Filters:
        return Filters(
            framework=self.framework,
            precision=self.precision,
            runner=self.runner,
            seq_lens=self.seq_lens,
            conc=self.conc,
            max_conc=self.max_conc,
            like_inferencex=self.like_inferencex,
        )
