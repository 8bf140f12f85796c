"""Renders a model's chat template as transformers would, in Jinja's sandbox."""

import re
from datetime import datetime
from typing import Any, NamedTuple, NoReturn

from sweepgate.base.findings import usage_error

# It stands in for the user's message, to find that message's place in the rendered template.
_MARKER = "SWEEPGATEPROMPT"

# The start of transformers' own tags, such as `{% generation %}` and `{%- endgeneration %}`.
_GENERATION_TAG = re.compile(r"({%-?\s*)generation\b")
_END_GENERATION_TAG = re.compile(r"({%-?\s*)endgeneration\b")


class ChatFrame(NamedTuple):
    """The text that a chat template puts before and after a lone user message."""

    before: str
    after: str

    def around(self, message: str) -> str:
        return self.before + message + self.after


def template_in(config: dict[str, Any]) -> str | None:
    """The chat template of a `tokenizer_config.json`, which holds either one or a list of named ones."""
    templates: str | list[dict[str, str]] | None = config.get("chat_template")
    if not isinstance(templates, list):
        return templates
    for template in templates:
        if template["name"] == "default":
            return template["template"]
    return None


def frame_of(template: str, config: dict[str, Any], tokenizer_name: str) -> ChatFrame | None:
    """None if the template does not show the user's message as it is."""
    rendered = _render(template, _special_tokens(config), tokenizer_name)
    before, marker, after = rendered.partition(_MARKER)
    if not marker:
        return None
    return ChatFrame(before, after)


def _special_tokens(config: dict[str, Any]) -> dict[str, Any]:
    """The variables such as `bos_token` that a template may use. The config holds each as text or as an object."""
    tokens = {}
    for name, token in config.items():
        if name.endswith("_token") and token:
            tokens[name] = token["content"] if isinstance(token, dict) else token
    return tokens


def _render(template: str, special_tokens: dict[str, Any], tokenizer_name: str) -> str:
    # Most loads use no template, and need not wait for these imports.
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    def raise_exception(reason: str) -> NoReturn:
        raise TemplateError(reason)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.loopcontrols"],
    )
    environment.globals["raise_exception"] = raise_exception
    environment.globals["strftime_now"] = datetime.now().strftime

    # `generation` marks spans for training and prints nothing of its own, just as `if true` does.
    template = _GENERATION_TAG.sub(r"\1if true", template)
    template = _END_GENERATION_TAG.sub(r"\1endif", template)

    messages = [{"role": "user", "content": _MARKER}]
    try:
        compiled = environment.from_string(template)
        return compiled.render(messages=messages, add_generation_prompt=True, **special_tokens)
    except TemplateError as error:
        problem = f"the chat template of `{tokenizer_name}` fails: {error}"
        raise usage_error(problem, "Name another --tokenizer.") from None
