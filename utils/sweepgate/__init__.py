"""Continuous LLM-inference benchmarking: from a changelog entry to a verdict."""

__version__ = "0.1.0"
