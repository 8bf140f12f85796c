"""Runs the benchmarks named on the command line, or all. Exits with 1 if a figure misses its target."""

import sys
from importlib import import_module

# Each is a module of this package, with a function `figures`.
BENCHMARKS = ("planner", "client", "overhead", "tables", "triage", "history", "report", "verdicts")


def main(names: list[str]) -> int:
    exit_code = 0
    for name in names or BENCHMARKS:
        if name not in BENCHMARKS:
            sys.exit(f"unknown benchmark {name}; choose from {', '.join(BENCHMARKS)}")
        print(f"{name}:")
        benchmark = import_module(f"perf.{name}")
        for figure in benchmark.figures():
            print(f"  {figure}", flush=True)
            if figure.missed:
                exit_code = 1
    return exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
