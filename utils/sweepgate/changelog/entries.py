"""What an entry is, and how those of `perf-changelog.yaml` and of the fragments in `perf-changelog.d/` are read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from sweepgate.base.findings import Finding, InputError, Place, each
from sweepgate.changelog.files import located
from sweepgate.config.document import Document, Map, Seq, Step
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.config.model import Fault, Model, validate
from sweepgate.config.project import Project
from sweepgate.config.values import Lines, Size, one_or_many

# An entry may ask for a scenario that is not run here.
EntryScenario = Literal[Scenario, "video-generation"]
ENTRY_SCENARIOS: tuple[str, ...] = get_args(EntryScenario)
_Scenarios = Annotated[tuple[EntryScenario, ...], Field(min_length=1), BeforeValidator(one_or_many)]
_Keys = Annotated[Lines, Field(min_length=1)]

_EVAL_OPTIONS = ("evals_only", "all_evals", "eval_min_prefill_ep")
# By field, those that it cannot stand beside.
_EXCLUDES = {
    "retired": (*_EVAL_OPTIONS, "no_evals", "append_only", "scenario_type", "retired_keys"),
    "no_evals": _EVAL_OPTIONS,
}


class Entry(Model):
    config_keys: Lines = Field(min_length=1, description="The configs to measure. `*` is the only wildcard.")
    description: Lines = Field(min_length=1, description="What changed: one line or a list.")
    pr_link: str = Field(description="The pull request's address, or `auto`. A file of `perf-changelog/` has none.")
    evals_only: bool = Field(False, description="Run evals and no throughput.")
    all_evals: bool = Field(False, description="Run an eval at every eligible point, and no throughput.")
    no_evals: bool = Field(False, description="Run throughput and no evals.")
    append_only: bool = Field(False, description="Run only the points that this change adds.")
    scenario_type: _Scenarios | None = Field(None, description="Run only these scenarios.")
    eval_min_prefill_ep: Size | None = Field(None, description="Drop multi-node evals with a lower prefill `ep`.")
    retired: bool = Field(False, description="The change deletes the configs of `config-keys`. Nothing runs.")
    retired_keys: _Keys | None = Field(None, description="Configs that the change deletes, beside those that run.")

    @property
    def keys_to_run(self) -> tuple[str, ...]:
        return () if self.retired else self.config_keys

    @property
    def keys_retired(self) -> tuple[str, ...]:
        return self.config_keys if self.retired else self.retired_keys or ()

    @property
    def scenarios_to_run(self) -> tuple[Scenario, ...]:
        """Those of the entry's scenarios that are run here."""
        return tuple(scenario for scenario in SCENARIOS if scenario in (self.scenario_type or SCENARIOS))

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        for name, excluded in _EXCLUDES.items():
            for other in excluded:
                if getattr(self, name) and getattr(self, other):
                    message = f"cannot be combined with `{other.replace('_', '-')}`"
                    raise Fault(message, "Remove one or the other.", name.replace("_", "-"))
        return self

    @model_validator(mode="after")
    def _append_only_has_no_evals(self) -> Self:
        has_eval_option = self.evals_only or self.all_evals or self.eval_min_prefill_ep
        if self.append_only and has_eval_option:
            raise Fault("cannot be combined with eval options", "Remove one or the other.", "append-only")
        return self


@dataclass(frozen=True, eq=False)
class WrittenEntry:
    """An entry as its file has it, not yet validated.

    Validation waits for `read`, because an old entry may be invalid, and that must not block a new change.
    Two of these are equal only if they are the same object, as a changelog may hold the same text twice.
    """

    document: Document
    # The entry's index in the file's list. Empty for a file that holds one bare entry and no list.
    path: tuple[Step, ...]
    data: Any
    # Only for a pull request's own file: the link that follows from its name, and what makes the file no entry.
    implied_link: str | None = None
    faults: tuple[Finding, ...] = ()

    def place(self, *path: Step) -> Place:
        """The line of the entry, or of a field in it, such as `place("description", 0)`."""
        return self.document.place(*self.path, *path)

    @property
    def duplicates(self) -> list[Finding]:
        """A finding for each field that is written twice. The usual cause is a missing `- ` between two entries."""
        if not self.path:
            return self.document.all_duplicates()
        return self.document.duplicates.get(self.path[0], [])

    def key_patterns(self) -> list[tuple[str, Place]]:
        """Each key or glob of the configs to run, with its line, as `Catalog.match` takes them."""
        return self._with_places("config-keys", self.read().keys_to_run)

    def retired_patterns(self) -> list[tuple[str, Place]]:
        """The same for the configs that the change deletes."""
        entry = self.read()
        return self._with_places("config-keys" if entry.retired else "retired-keys", entry.keys_retired)

    def read(self) -> Entry:
        """The validated entry. Raises InputError with all of its faults."""
        return self._validated

    @cached_property
    def _validated(self) -> Entry:
        if self.faults:
            raise InputError(*self.faults)
        data = self.data | {"pr-link": self.implied_link} if self.implied_link else self.data
        try:
            entry = validate(Entry, data, self.document, *self.path)
        except InputError as error:
            raise InputError(*self.duplicates, *error.findings) from None
        if self.duplicates:
            raise InputError(*self.duplicates)
        return entry

    def _with_places(self, field: str, patterns: tuple[str, ...]) -> list[tuple[str, Place]]:
        return [(pattern, self.place(field, index)) for index, pattern in enumerate(patterns)]


def read_entries(project: Project) -> list[WrittenEntry]:
    """The entries of the changelog, and then those of its fragment files. Pull requests' files are not among them.

    Every call parses the files again, so keep the result if it is needed twice.
    """
    project = located(project)

    def read_file(path: str) -> list[WrittenEntry]:
        is_fragment = path != project.changelog_file
        return entries_in(project.document(path), fragment=is_fragment)

    paths = [project.changelog_file, *project.fragment_files]
    entries = []
    for entries_of_file in each(read_file, paths):
        entries.extend(entries_of_file)
    return entries


def entries_in(document: Document, *, fragment: bool = False) -> list[WrittenEntry]:
    """The entries of one file. The changelog must be a list; a fragment may also be one bare entry."""
    root = document.root
    if root is None:
        return []
    if fragment and isinstance(root, Map):
        return [WrittenEntry(document, (), root)]
    if not isinstance(root, Seq):
        remedy = "Start each entry with `- config-keys:`."
        raise InputError(document.place().error("schema", "expected a list of entries", remedy))
    return [WrittenEntry(document, (index,), data) for index, data in enumerate(root)]
