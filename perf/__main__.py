import sys
from importlib import import_module

BENCHMARKS = ("planner", "client", "overhead", "tables")

missed = False
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"unknown benchmark {name}; choose from {', '.join(BENCHMARKS)}")
    print(f"{name}:")
    for figure in import_module(f"perf.{name}").figures():
        print(f"  {figure}", flush=True)
        missed |= figure.missed
sys.exit(missed)
