"""The rules of docs/architecture.md, checked against the source."""

import ast
import graphlib
import re

from helpers import ROOT

PACKAGE = ROOT / "utils/sweepgate"


def modules():
    """The syntax tree of each module of each part, by its name below `sweepgate`."""
    trees = {}
    for path in PACKAGE.glob("*/**/*.py"):
        name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        trees[name.removesuffix(".__init__")] = ast.parse(path.read_text())
    return trees


def imported(nodes):
    names = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sweepgate."):
            names.add(node.module.removeprefix("sweepgate."))
    return names


def test_a_part_imports_only_from_those_above_it():
    first_section = (ROOT / "docs/architecture.md").read_text().partition("\n## ")[0]
    order = re.findall(r"(?m)^\| `(\w+)/` \|", first_section)
    upward = []
    for name, tree in modules().items():
        for other in imported(ast.walk(tree)):
            if order.index(other.split(".")[0]) > order.index(name.split(".")[0]):
                upward.append(f"{name} imports {other}")
    assert upward == []


def test_modules_form_no_cycle_when_they_load():
    graph = {name: imported(tree.body) for name, tree in modules().items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)
