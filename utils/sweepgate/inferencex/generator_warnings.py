"""Which of the generator's options is to blame when it has no row to print."""

from dataclasses import asdict, replace

from sweepgate.base.findings import COMMAND_LINE, Finding
from sweepgate.config.catalog import Catalog
from sweepgate.selection.generator import HEALTH_CHECK, Request, generate, selected_keys


def why_empty(request: Request, catalog: Catalog) -> Finding:
    """A warning that names each filter without which something would be left, or else all of the filters."""
    given = _given_filters(request)
    to_blame = [name for name in given if _has_rows_without(name, request, catalog)]

    quoted = []
    for name in to_blame or given:
        quoted.append(f"`{_as_typed(name, given[name])}`")
    message = "the selected configs have no such rows"
    if quoted:
        message = f"no row is left after {', '.join(quoted)}"
    return COMMAND_LINE.warning("empty-plan", message, "`sweepgate plan '*'` shows what there is.")


def _given_filters(request: Request) -> dict[str, object]:
    """The options that were given and could be left out, by the name of their field."""
    not_filters = {"command", "config_files", "config_keys"}
    if request.command == HEALTH_CHECK:
        not_filters.add("runner_type")

    defaults = asdict(Request(request.command))
    given = {}
    for name, value in asdict(request).items():
        if name not in not_filters and value != defaults[name]:
            given[name] = value
    return given


def _has_rows_without(name: str, request: Request, catalog: Catalog) -> bool:
    defaults = asdict(Request(request.command))
    looser = replace(request, **{name: defaults[name]})
    sound_keys = [key for key in selected_keys(looser, catalog) if key in catalog.configs]
    return bool(generate(looser, catalog, sound_keys))


def _as_typed(name: str, value: object) -> str:
    """Such as `--single-node`, `--max-tp 4` or `--precision fp4 fp8`."""
    flag = "--" + name.replace("_", "-")
    if value is True:
        return flag
    if isinstance(value, list):
        words = [str(item) for item in value]
        return " ".join([flag, *words])
    return f"{flag} {value}"
