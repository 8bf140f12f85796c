import json
import re
import runpy

import jsonschema
import pytest
import yaml

from helpers import ROOT, config
from sweepgate.config.settings import RULES

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def test_generated_files_are_current():
    for name, text in runpy.run_path(str(ROOT / "tools/generate_references.py"))["generated"]().items():
        assert (ROOT / name).read_text().split() == text.split(), f"run `make docs` to update {name}"


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_every_rule_has_a_remedy():
    assert re.findall(r"(?m)^\| `([\w-]+)` \|.+\|.+\|$", (ROOT / "docs/checks.md").read_text()) == list(RULES)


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
