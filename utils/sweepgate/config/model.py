"""The base of every model, and the step from pydantic's errors to findings with a line."""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from sweepgate.base.findings import Finding, InputError, did_you_mean
from sweepgate.config.document import Document, Step


class Model(BaseModel):
    """Immutable, with `dash-case` field names in files; `under_score` is accepted too."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            known = cls.model_fields
            return {k: v for k, v in data.items() if v is not None or k.replace("-", "_") not in known}
        return data

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


M = TypeVar("M", bound=Model)


class Fault(ValueError):  # noqa: N818 (most are yielded, not raised)
    """What a validator raises: the cause, the remedy, and where below its own value the cause is."""

    def __init__(self, message: str, remedy: str, *path: Step, rule: str = "schema") -> None:
        super().__init__(message)
        self.remedy, self.path, self.rule = remedy, path, rule

    def finding(self, document: Document, *above: Step) -> Finding:
        path = (*above, *self.path)
        names = [step for step in path if isinstance(step, str) and step != "[key]"]
        subject = ": ".join(dict.fromkeys(names[:1] + names[-1:]))
        message = f"{subject}: {self}" if subject else str(self)
        return document.place(*path).error(self.rule, message, self.remedy)


def validate(model: type[M], data: Any, document: Document, *path: Step) -> M:
    """Validate `data`, which stands at `path` in the document. The error holds all its faults."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False)
    findings = [_fault(model, detail).finding(document, *path, *detail["loc"]) for detail in _causes(details)]
    raise InputError(*sorted(dict.fromkeys(findings), key=lambda finding: finding.line))


def validate_document(model: type[M], document: Document) -> M:
    """Validate a whole file. An empty one has no fields."""
    findings = document.all_duplicates()
    try:
        value = validate(model, {} if document.root is None else document.root, document)
    except InputError as error:
        raise InputError(*findings, *error.findings) from None
    if findings:
        raise InputError(*findings)
    return value


def _causes(details: list[ErrorDetails]) -> list[ErrorDetails]:
    """Leave out "too short" for a list that only lost its faulty items."""
    return [detail for detail in details if detail["type"] != "too_short" or not detail["input"]]


def _fault(model: type[Model], detail: ErrorDetails) -> Fault:
    kind, value, context = detail["type"], detail["input"], detail.get("ctx", {})
    if isinstance(context.get("error"), Fault):
        fault: Fault = context["error"]
        return fault
    if kind == "extra_forbidden":
        name, fields = str(detail["loc"][-1]), _fields_at(model, detail["loc"][:-1])
        if name.replace("_", "-") in fields:
            return Fault("duplicate field, in two spellings", "Remove one.", rule="duplicate-key")
        return Fault("unknown field", did_you_mean(name, fields, f"The fields here are {', '.join(fields)}."))
    if kind == "missing":
        return Fault("this field is missing or empty", "Add it, with a value.")
    if kind == "too_short":
        return Fault("the list is empty", "Add an item.")
    if kind == "literal_error":
        choices = context["expected"].split("'")[1::2]
        remedy = did_you_mean(str(value), choices, f"Use {context['expected']}.")
        return Fault(f"{_show(value)} is not a known value", remedy)
    if kind.endswith(("_type", "_parsing")):
        wanted = _WANTED.get(kind.split("_")[0], "something else")
        quote = kind == "string_type" and isinstance(value, dict)
        return Fault(
            f"expected {wanted}, found {_show(value)}",
            "Put text that holds `: ` in quotes." if quote else f"Write {wanted}.",
        )
    return Fault(f"{_show(value)} is not allowed", f"{detail['msg'].replace('Input should', 'It must')}.")


_WANTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a number",
    "bool": "true or false",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping",
    "model": "a mapping",
}


def _show(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else f"{value!r:.80}"


def _fields_at(model: type[Model], path: Sequence[Step]) -> list[str]:
    for step in path:
        if field := model.model_fields.get(str(step).replace("-", "_")):
            model = _model_in(field.annotation) or model
    return [name.replace("_", "-") for name in model.model_fields]


def _model_in(annotation: Any) -> type[Model] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, Model):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
