"""`perf-changelog.yaml` and the single entries in `perf-changelog.d/`."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sweepgate.base.findings import Finding, InputError, Place, each
from sweepgate.config.document import Document, Map, Seq, Step
from sweepgate.config.master import Scenario
from sweepgate.config.model import Fault, Model, validate
from sweepgate.config.project import Project
from sweepgate.config.values import Lines, Size, one_or_many


class Entry(Model):
    config_keys: Lines = Field(min_length=1, description="The configs to measure. `*` is the only wildcard.")
    description: Lines = Field(min_length=1, description="What changed: one line or a list.")
    pr_link: str = Field(description="The pull request's address, or `auto`.")
    evals_only: bool = Field(False, description="Run evals and no throughput.")
    all_evals: bool = Field(False, description="Run an eval at every eligible point, and no throughput.")
    append_only: bool = Field(False, description="Run only the points that this change adds.")
    scenario_type: Annotated[tuple[Scenario, ...], Field(min_length=1), BeforeValidator(one_or_many)] | None = Field(
        None, description="Run only these scenarios."
    )
    eval_min_prefill_ep: Size | None = Field(None, description="Drop multi-node evals with a lower prefill `ep`.")

    @model_validator(mode="after")
    def _append_only_has_no_evals(self) -> Self:
        if self.append_only and (self.evals_only or self.all_evals or self.eval_min_prefill_ep):
            raise Fault("cannot be combined with eval options", "Remove one or the other.", "append-only")
        return self


@dataclass(frozen=True, eq=False)
class WrittenEntry:
    """An entry where it stands. It is validated on demand, as an old one may be invalid and block nothing."""

    document: Document
    path: tuple[Step, ...]
    data: Any

    def place(self, *path: Step) -> Place:
        return self.document.place(*self.path, *path)

    @property
    def duplicates(self) -> list[Finding]:
        return self.document.duplicates.get(self.path[0], []) if self.path else self.document.all_duplicates()

    def key_patterns(self) -> list[tuple[str, Place]]:
        return [(key, self.place("config-keys", index)) for index, key in enumerate(self.read().config_keys)]

    def read(self) -> Entry:
        try:
            entry = validate(Entry, self.data, self.document, *self.path)
        except InputError as error:
            raise InputError(*self.duplicates, *error.findings) from None
        if self.duplicates:
            raise InputError(*self.duplicates)
        return entry


def read_entries(project: Project) -> list[WrittenEntry]:
    """The entries of the changelog, and then those of its fragment files."""

    def read(path: str) -> list[WrittenEntry]:
        return entries_in(project.document(path), fragment=path != project.changelog_file)

    entries = []
    for of_file in each(read, [project.changelog_file, *project.fragment_files]):
        entries += of_file
    return entries


def entries_in(document: Document, *, fragment: bool = False) -> list[WrittenEntry]:
    if document.root is None:
        return []
    if fragment and isinstance(document.root, Map):
        return [WrittenEntry(document, (), document.root)]
    if not isinstance(document.root, Seq):
        remedy = "Start each entry with `- config-keys:`."
        raise InputError(document.place().error("schema", "expected a list of entries", remedy))
    return [WrittenEntry(document, (index,), data) for index, data in enumerate(document.root)]
