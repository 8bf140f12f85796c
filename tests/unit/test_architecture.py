"""The rules of docs/architecture.md, checked against the source."""

import ast
import graphlib
import re
from functools import cache

from helpers import ROOT

PACKAGE = ROOT / "utils/sweepgate"


@cache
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
    order = re.findall(r"(?m)^\| `([\w/]+)/` \|", first_section)

    def rank(module):
        """That of the innermost folder which the table names."""
        folders = module.split(".")
        inner = "/".join(folders[:2])
        return order.index(inner if inner in order else folders[0])

    upward = []
    for name, tree in modules().items():
        for other in imported(ast.walk(tree)):
            if rank(other) > rank(name):
                upward.append(f"{name} imports {other}")
    assert upward == []


def test_modules_form_no_cycle_when_they_load():
    # A package may import its own modules, as `from package import module`.
    graph = {name: imported(tree.body) - {name} for name, tree in modules().items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def modules_that_read(attribute, *, unless_of=()):
    readers = set()
    for name, tree in modules().items():
        for node in ast.walk(tree):
            is_read = isinstance(node, ast.Attribute) and node.attr == attribute
            if is_read and not ast.unparse(node.value).endswith(unless_of):
                readers.add(name)
    return readers


def test_only_the_drivers_know_which_driver_a_job_has():
    """A config's own `driver` is only a wish. `run.context` copies the job's into each result."""
    readers = modules_that_read("driver", unless_of=("config", "curve"))
    assert readers == {"run.drivers", "run.drivers.script", "run.context"}


def test_only_the_workloads_know_whether_a_curve_is_agentic():
    # `Curve.workload` turns the stored field into a workload.
    assert modules_that_read("agentic") == {"plan.curves"}

    comparisons = []
    for name, tree in modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Compare) and re.search(r"'agentic|'fixed-seq-len", ast.unparse(node)):
                comparisons.append(f"{name}: {ast.unparse(node)}")
    assert comparisons == []


def test_inferencexs_column_names_stay_in_its_folder_and_the_readers_of_stored_files():
    columns = re.compile(
        r"tput_per_gpu|_intvty|(output|token|request)_throughput|\b(median|mean|p99)_(ttft|tpot|itl|e2el)(_ms)?[\"']"
        r"|total_(in|out)put_tokens|num_requests_|infmax_|joules_per_|avg_power_w|em_strict"
    )
    users = set()
    for path in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.js")]:
        if columns.search(path.read_text()):
            users.add(path.relative_to(PACKAGE).as_posix())
    assert "inferencex/result_rows.py" in users
    # The engines' metrics have names like some of the columns.
    allowed = ("inferencex/", "results/loads/", "results/stored_metrics.py", "measure/engine_metrics.py")
    assert [user for user in users if not user.startswith(allowed)] == []


def test_the_files_that_the_pages_name_are_there():
    pages = (ROOT / "docs/architecture.md").read_text() + (ROOT / "docs/contributing.md").read_text()
    named = re.findall(r"`([a-z_/]+/\w+\.py)`", pages)
    assert "run/drivers/protocol.py" in named
    missing = [name for name in named if "NAME" not in name and not (PACKAGE / name).exists()]
    assert [name for name in missing if not (ROOT / name).exists()] == []
