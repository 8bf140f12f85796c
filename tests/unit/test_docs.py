import json
import re
import runpy

import jsonschema
import pytest
import yaml

from helpers import ROOT, config
from sweepgate.config.settings import RULES

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
# A relative link's file and anchor, either of which may be empty: `[configs](configs.md#limits)`.
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
# How code and messages name a page: `docs/configs.md#limits`.
NAMED_PAGE = re.compile(r"(docs/[\w-]+\.md)#?([\w-]*)")
FENCED_BLOCK = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
# A rule's row, with both of its other cells filled: "| `pr-link` | what it finds | the remedy |".
RULE_ROW = re.compile(r"^\| `([\w-]+)` \|.+\|.+\|$", re.MULTILINE)


def test_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    generator = runpy.run_path(str(ROOT / "tools/generate_references.py"))
    for name, text in generator["generated"]().items():
        assert (ROOT / name).read_text().split() == text.split(), f"run `make docs` to update {name}"


def prose(page):
    return FENCED_BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them: in lower case, with hyphens for spaces, and with no other punctuation."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def leads_somewhere(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_lead_to_a_file_and_a_heading():
    links = [(page, file, anchor) for page in PAGES for file, anchor in LINK.findall(prose(page))]
    assert any(anchor for _, _, anchor in links)
    broken = []
    for page, file, anchor in links:
        if not leads_somewhere(page.parent / (file or page.name), anchor):
            broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_pages_that_code_and_messages_name_are_there():
    named = set()
    for pattern in ("utils/**/*.py", "benchmarks/**/*.sh", ".github/**/*.y*ml"):
        for path in ROOT.glob(pattern):
            named.update(NAMED_PAGE.findall(path.read_text()))
    assert named
    assert [(file, anchor) for file, anchor in named if not leads_somewhere(ROOT / file, anchor)] == []


def test_the_readme_lists_every_page():
    listed = {file for file, _ in LINK.findall(prose(ROOT / "README.md"))}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - listed == set()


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
