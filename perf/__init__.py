"""Speed and memory, as ratios measured in one run. `make bench` runs all; `make bench ONLY=planner` runs one."""
