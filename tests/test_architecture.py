import ast
import graphlib
import re

from helpers import ROOT, cli
from sweepgate.cli.main import COMMANDS

PACKAGE = ROOT / "utils/sweepgate"


def imports():
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")
        nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        graph[name] = {node.module.removeprefix("sweepgate.") for node in nodes if node.module.startswith("sweepgate.")}
    return graph


def test_parts_import_only_from_those_above_them_and_form_no_cycle():
    table = (ROOT / "docs/architecture.md").read_text().partition("## ")[0]
    order = [name for cell in re.findall(r"(?m)^\| (`.*?) \|", table) for name in re.findall(r"\w+", cell)]
    graph = {name: used for name, used in imports().items() if not name.startswith("__")}
    rank = {name: order.index(name.split(".")[0]) for name in graph}
    assert [(name, other) for name, used in graph.items() for other in used if rank[other] > rank[name]] == []
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_every_help_has_an_example():
    for name in COMMANDS:
        assert f"sweepgate {name}" in cli(name, "--help").out.partition("examples:")[2]
    for words in ("log add", "history flag", "tables merge", "import atom"):
        assert f"sweepgate {words}" in cli(*words.split(), "--help").out.partition("examples:")[2]
