"""This machine: child processes that leave nothing behind, ports, and GPUs."""
