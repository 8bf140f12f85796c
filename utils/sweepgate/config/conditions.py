"""The `when` of an override in `runners.yaml`: which jobs it is for."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Protocol, Self

from pydantic import BeforeValidator, Field, model_validator

from sweepgate.config.model import Fault, Model
from sweepgate.config.values import Text, one_or_many

Patterns = Annotated[
    tuple[Text, ...],
    Field(min_length=1),
    BeforeValidator(one_or_many, json_schema_input_type=list[str] | str),
]


class Served(Protocol):
    """What a condition asks of a curve."""

    @property
    def model(self) -> str: ...
    @property
    def model_prefix(self) -> str: ...
    @property
    def precision(self) -> str: ...
    @property
    def framework(self) -> str: ...
    @property
    def image(self) -> str: ...
    @property
    def spec_decoding(self) -> str: ...
    @property
    def workers(self) -> Mapping[str, object]: ...
    @property
    def has_recipe(self) -> bool: ...


class When(Model):
    """Every field that is given must match. Each is a pattern with `*`, or a list of which one must match."""

    model: Patterns | None = Field(None, description="The config's `model`.")
    model_prefix: Patterns | None = Field(None, description="The config's `model-prefix`.")
    precision: Patterns | None = Field(None, description="The config's `precision`.")
    framework: Patterns | None = Field(None, description="The config's `framework`.")
    image: Patterns | None = Field(None, description="The config's `image`.")
    spec_decoding: Patterns | None = Field(None, description="The curve's `spec-decoding`.")
    multinode: bool | None = Field(None, description="Whether the job has prefill and decode workers.")
    node: Patterns | None = Field(None, description="The name of the runner that takes the job, from RUNNER_NAME.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self.model_fields_set:
            raise Fault("this holds for every job", "Add a condition, or give the settings to the label itself.")
        return self

    def holds(self, curve: Served | None, node: str) -> bool:
        """Without a curve, only a condition that asks about nothing but the node can hold."""
        if self.node and not matches(node, self.node):
            return False
        if curve is None:
            return self.as_data().keys() == {"node"}
        if self.multinode is not None and self.multinode != bool(curve.workers):
            return False
        questions = [
            (curve.model, self.model),
            (curve.model_prefix, self.model_prefix),
            (curve.precision, self.precision),
            (curve.framework, self.framework),
            (curve.image, self.image),
            (curve.spec_decoding, self.spec_decoding),
        ]
        return all(matches(value, patterns) for value, patterns in questions if patterns)


def matches(value: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(value, pattern) for pattern in patterns)
