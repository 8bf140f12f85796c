"""One launcher as an entry of `launch`: lines of YAML, with a TODO for whatever could not be told."""

import json
import re
from dataclasses import dataclass, field
from functools import partial

from sweepgate.adopt.launchers.choices import Choice, Condition, TooTangledError, always, mapped, then
from sweepgate.adopt.launchers.commands import Settings, settings_of
from sweepgate.adopt.launchers.reading import ALLOCATION, CONTAINER, Reading, read_launcher
from sweepgate.adopt.launchers.words import GIVEN, MODEL_BASENAME, doubts_in, is_empty, plain, value_of
from sweepgate.base.redaction import is_likely_secret
from sweepgate.config.runners import MODEL_NAME
from sweepgate.launch.content import code_lines

_SWITCHES = ("mount-home", "replace-model")
_PATHS = ("model-cache", "model-path", "image-cache")
# These are sweepgate's to set, or are of no use to a server.
_NOT_DRAFTED = GIVEN | {"MODEL_PATH", "CUDA_DEVICE_ORDER", "PYTHONPYCACHEPREFIX"}
_PLAIN_SCALAR = re.compile(r"[\w/~-][\w/.=@+-]*(:[\w/.=@+-]+)*")
_LONGEST_NOTE = 90


@dataclass
class DraftedSite:
    lines: list[str]
    # Whether the launcher itself must start single-node jobs too, since `launch` cannot say how it does.
    keeps_launcher: bool


def draft_site(path: str, source: bytes) -> DraftedSite:
    launcher = f"launcher: [bash, {scalar(path)}]"
    code = "\n".join(line for _, line in code_lines(source))
    try:
        reading = read_launcher(source)
        settings = _settings(reading, code)
    except TooTangledError:
        return DraftedSite(["# TODO: it has too many conditions to be followed.", launcher], keeps_launcher=True)

    reason = _why_it_stays(reading, settings)
    if reason:
        return DraftedSite([f"# TODO: {reason}", launcher], keeps_launcher=True)

    entry = _Entry()
    for key, choice in settings.items():
        entry.add(key, choice)
    lines = [launcher, *entry.lines(has_multi_node_branch="IS_MULTINODE" in code)]
    lines += _other_commands("before", reading.before)
    lines += _other_commands("after", reading.after)
    return DraftedSite(lines, keeps_launcher=False)


def _why_it_stays(reading: Reading, settings: dict[str, Choice[str]]) -> str | None:
    if not reading.is_understood:
        return "its text could not be read as bash."
    if CONTAINER not in reading.variables:
        return "no `srun --container-image` or `docker run` was found for a single-node job."
    if "workspace" not in settings:
        return "its container does not mount the checkout itself, as where nodes share no file system."
    return None


def _settings(reading: Reading, code: str) -> dict[str, Choice[str]]:
    """Each setting for every job. Where a job has none, it is an empty text."""
    settings: dict[str, Choice[str]] = {}
    # The container comes last, so that it has the last word on a setting.
    for command in (ALLOCATION, CONTAINER):
        of_command = mapped(reading.variables.get(command) or always(""), settings_of)
        for _, some in of_command:
            for key in some:
                settings[key] = mapped(of_command, partial(_setting, key))
    if ALLOCATION in reading.variables:
        settings["backend"] = always("slurm")

    for name in sorted(reading.exported - _NOT_DRAFTED):
        if _reaches_server(name, settings, code):
            settings.setdefault(f"env {name}", _exported(name, reading))
    if "MODEL_PATH" in reading.exported:
        _add_model_path(settings, reading)

    drafted = {}
    for key, choice in settings.items():
        kind, _, name = key.partition(" ")
        if kind != "passed" and not (kind == "env" and name in _NOT_DRAFTED):
            drafted[key] = choice
    return drafted


def _setting(key: str, settings: Settings) -> str:
    return settings.get(key, "")


def _exported(name: str, reading: Reading) -> Choice[str]:
    return mapped(value_of(name, reading.variables), lambda text: "" if is_empty(text) else text)


def _reaches_server(name: str, settings: dict[str, Choice[str]], code: str) -> bool:
    """Docker passes on only what it is told to. pyxis passes on all, but what a launcher reads itself is its own."""
    if f"passed {name}" in settings:
        return True
    if "image-cache" not in settings and settings.get("container") != always("pyxis"):
        return False
    other_lines = [line for line in code.splitlines() if not re.search(rf"\b{name}=", line)]
    return not any(re.search(rf"\$\{{?{name}\b", line) for line in other_lines)


def _add_model_path(settings: dict[str, Choice[str]], reading: Reading) -> None:
    paths = value_of("MODEL_PATH", reading.variables)
    settings["model-path"] = _exported("MODEL_PATH", reading)
    for _, path in paths:
        settings.pop(f"mount {path}:{path}", None)  # sweepgate mounts it anyway
    models = value_of("MODEL", reading.variables)
    settings["replace-model"] = then(models, lambda model: mapped(paths, lambda path: "true" * (path == model)))


def _other_commands(setting: str, commands: dict[int, str]) -> list[str]:
    """They stay comments, since a launcher may take liberties with a node, such as stopping all of its containers."""
    if not commands:
        return []
    lines = [f"# TODO: it also runs these. Put those that are still needed in `{setting}`."]
    for number, command in sorted(commands.items()):
        shown = command if len(command) <= _LONGEST_NOTE else f"{command[:_LONGEST_NOTE]}..."
        lines.append(f"#   line {number}: {_printable(shown)}")
    return lines


@dataclass
class _Block:
    """The settings of a label, or of one override."""

    when: Condition
    values: dict[str, str] = field(default_factory=dict)

    def take(self, *kinds: str) -> "_Block":
        """Move the settings of these kinds into a block of their own."""
        keys = [key for key in self.values if key.partition(" ")[0] in kinds]
        return _Block(self.when, {key: self.values.pop(key) for key in keys})

    def lines(self) -> list[str]:
        lines: list[str] = []
        groups: dict[str, list[str]] = {"mounts": [], "env": []}
        for key, value in self.values.items():
            kind, _, name = key.partition(" ")
            if kind == "mount":
                groups["mounts"] += _marked("- ", name) if value else [f"# TODO: these jobs do not get {plain(name)}."]
            elif kind == "env" and is_likely_secret(name, value):
                groups["env"].append(f"# TODO: set {name} on the runner.")
            elif kind == "env":
                groups["env"] += _marked(f"{name}: ", value)
            else:
                lines += _setting_lines(key, value)
        for name, group in groups.items():
            if any(not line.startswith("#") for line in group):
                lines += [f"{name}:", *indented(group)]
            else:
                lines += group
        return lines


@dataclass
class _Entry:
    own: _Block = field(default_factory=lambda: _Block({}))
    overrides: list[_Block] = field(default_factory=list)

    def add(self, key: str, choice: Choice[str]) -> None:
        """In a choice the first case that holds counts, and among overrides the last."""
        *cases, (_, default) = choice
        if default and (key, default) != ("workspace", "/workspace"):
            self.own.values[key] = default
        position = 0
        for condition, value in reversed(cases):
            if not value and key == "image-cache":  # that job's image is not imported, so any cache will do
                continue
            later = [block.when for block in self.overrides[position:]]
            if condition in later:
                position += later.index(condition)
            else:
                self.overrides.append(_Block(condition))
                position = len(self.overrides) - 1
            self.overrides[position].values[key] = value

    def lines(self, *, has_multi_node_branch: bool) -> list[str]:
        overrides = []
        for block in self.overrides:
            overrides += as_item([f"when: {_condition(block.when)}", *block.lines()])
        if has_multi_node_branch:
            # The launcher goes on starting multi-node jobs, and must not be given the variables of the others.
            inner = self.own.take("env", "model-path", "replace-model").lines() + _under_overrides(overrides)
            overrides = as_item(["when: { multinode: false }", *inner]) if inner else []
        return self.own.lines() + _under_overrides(overrides)


def _under_overrides(items: list[str]) -> list[str]:
    return ["overrides:", *indented(items)] if items else []


def _setting_lines(key: str, value: str) -> list[str]:
    if key in _SWITCHES:
        return [f"{key}: {plain(value) or 'false'}"]
    if key.endswith("-args"):
        words = [word for word in value.split("\0") if word]
        known = [plain(word) for word in words if "$" not in word]
        lines = [f"{key}: [{', '.join(scalar(word) for word in known)}]"]
        for word in words:
            if "$" in word or doubts_in(word):
                lines.append(f"# TODO: check {_printable(plain(word))}, which is worked out when the job starts.")
        return lines
    if key in _PATHS:
        value = re.sub(r"^\$\{HOME\}", "~", value)
    if key == "model-path":
        value = value.replace(MODEL_BASENAME, MODEL_NAME)
        if value and not value.startswith(("/", "~")):
            return [f"# TODO: model-path: {_printable(plain(value))} (it must be an absolute path)"]
    return _marked(f"{key}: ", value)


def _marked(start: str, value: str) -> list[str]:
    """A line of YAML. It is only a comment if its value is not known, and has one if the value is a guess."""
    text = plain(value)
    if not text:
        return [f"# TODO: {start}(these jobs have none, and an override cannot take it away)"]
    if "$" in text:
        return [f"# TODO: {start}{_printable(text)} (worked out when the job starts)"]
    line = f"{start}{scalar(text)}"
    if doubts_in(value):
        numbers = ", ".join(str(number) for number in doubts_in(value))
        line += f" # TODO: a guess. What is on the node decides, at line {numbers}."
    return [line]


def _condition(condition: Condition) -> str:
    fields = []
    for name, patterns in condition.items():
        written = ", ".join(scalar(pattern) for pattern in patterns)
        fields.append(f"{name}: {written}" if len(patterns) == 1 else f"{name}: [{written}]")
    return f"{{ {', '.join(fields)} }}"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def scalar(text: str) -> str:
    if _PLAIN_SCALAR.fullmatch(text) and text not in ("-", "~", "null"):
        return text
    return json.dumps(text)


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def as_item(lines: list[str]) -> list[str]:
    return [f"- {lines[0]}", *indented(lines[1:])]
