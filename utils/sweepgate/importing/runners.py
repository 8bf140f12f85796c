"""Adds the imported configs' runner labels to `runners.yaml`."""

import io
from typing import Any

from ruamel.yaml import YAML

from sweepgate.base.text import decode
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners
from sweepgate.importing.configs import LINE_WIDTH

# Entries for the `hardware` section, by label.
Hardware = dict[str, dict[str, Any]]


def runners_text(project: Project, labels: list[str], hardware: Hardware) -> str:
    """The text of `runners.yaml` with those of the labels that it lacks, and with its comments kept."""
    content = project.tree.read(project.runners_file) or b""
    old_text = decode(content, project.runners_file)
    new_labels = [label for label in labels if label not in project.runners.labels]
    if not new_labels:
        return old_text

    editor = YAML()
    editor.preserve_quotes = True
    editor.width = LINE_WIDTH
    sections = _in_sections(editor.load(old_text))
    for label in new_labels:
        _add_entry(sections, "labels", label, [])
        if hardware.get(label):
            _add_entry(sections, "hardware", label, hardware[label])
        _add_entry(sections, "launch", label, {"backend": "docker", "gpu-vendor": "amd"})

    new_text = io.StringIO()
    editor.dump(sections, new_text)
    return new_text.getvalue()


def _in_sections(document: Any) -> Any:
    """The file may be a bare mapping of labels, which has to move under `labels` before other sections can join it."""
    if not document:
        return {}
    if document.keys() & Runners.model_fields.keys():
        return document
    return {"labels": document}


def _add_entry(sections: Any, section: str, label: str, entry: object) -> None:
    """An entry that the user wrote already is kept."""
    if not sections.get(section):
        sections[section] = {}
    sections[section].setdefault(label, entry)
