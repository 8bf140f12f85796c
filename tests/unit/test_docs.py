import json
import re
import runpy

import jsonschema
import pytest
import yaml

from helpers import ROOT, config
from sweepgate.config.settings import RULES

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
# The file that a relative link leads to: `configs.md` in `[configs](configs.md#limits)`.
LINKED_FILE = re.compile(r"\]\((?!http)([^)#]+)")
# A rule's row, with both of its other cells filled: "| `pr-link` | what it finds | the remedy |".
RULE_ROW = re.compile(r"^\| `([\w-]+)` \|.+\|.+\|$", re.MULTILINE)


def test_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    generator = runpy.run_path(str(ROOT / "tools/generate_references.py"))
    for name, text in generator["generated"]().items():
        assert (ROOT / name).read_text().split() == text.split(), f"run `make docs` to update {name}"


def test_links_lead_somewhere():
    targets = []
    for page in PAGES:
        for link in LINKED_FILE.findall(page.read_text()):
            targets.append(page.parent / link)
    assert targets
    assert [target for target in targets if not target.exists()] == []


def test_every_rule_has_a_remedy():
    page = (ROOT / "docs/checks.md").read_text()
    assert RULE_ROW.findall(page) == list(RULES)


def schema(name):
    return json.loads((ROOT / f"schemas/{name}.schema.json").read_text())


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("master", ".github/configs/amd-master.yaml"),
        ("runners", ".github/configs/runners.yaml"),
        ("settings", ".github/configs/sweepgate.yaml"),
        ("changelog", "perf-changelog.yaml"),
    ],
)
def test_schemas_accept_our_files_and_refuse_a_typo(name, file):
    jsonschema.validate(yaml.safe_load((ROOT / file).read_text()), schema(name))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(config("alpha", "tpp: 1")), schema(name))
